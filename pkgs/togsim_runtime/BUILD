load("//tools:defs.bzl", "gtest_test", "native_library", "py_package", "py_tool", "pytest_test")

cc_library(
    name = "engine",
    srcs = glob(
        ["cc/*.cc"],
        exclude = ["cc/c_api.cc"],
    ),
    hdrs = glob(["cc/*.h"]) + ["src/togsim_runtime/togsim_trace.h"],
    # A fused multiply-add rounds differently, and cycles must not depend on the host.
    copts = ["-ffp-contract=off"],
    includes = [
        "cc",
        "src/togsim_runtime",
    ],
)

native_library(
    name = "src/togsim_runtime/libtogsim_engine.so",
    srcs = ["cc/c_api.cc"],
    deps = [":engine"],
)

py_package(
    name = "togsim_runtime",
    data = [":src/togsim_runtime/libtogsim_engine.so"],
    deps = [
        "//pkgs/target",
        "//third_party:attrs",
        "//third_party:numpy",
    ],
)

py_tool(
    name = "dram_benchmark",
    srcs = ["benchmarks/dram_benchmark.py"],
    deps = [
        ":togsim_runtime",
        "//pkgs/target",
        "//third_party:numpy",
    ],
)

gtest_test(
    name = "engine_test",
    srcs = glob([
        "tests/*.cc",
        "tests/*.h",
    ]),
    deps = [":engine"],
)

pytest_test(
    name = "runtime_test",
    size = "small",
    srcs = glob(["tests/*.py"]),
    deps = [
        ":togsim_runtime",
        "//pkgs/target",
        "//third_party:llvm",
        "//third_party:numpy",
    ],
)
