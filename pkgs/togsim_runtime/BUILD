load("//tools:defs.bzl", "native_library", "py_package", "py_tool", "pytest_test")

cc_library(
    name = "trace_abi",
    hdrs = ["src/togsim_runtime/togsim_trace.h"],
    visibility = [":__subpackages__"],
)

native_library(
    name = "extension",
    srcs = ["//pkgs/togsim_runtime/cc/bindings:module.cc"],
    module = "togsim_runtime._engine",
    deps = [
        "//pkgs/native_support",
        "//pkgs/togsim_runtime/cc/bindings",
        "//pkgs/togsim_runtime/cc/chip",
        "//pkgs/togsim_runtime/cc/dram",
        "//pkgs/togsim_runtime/cc/trace",
    ],
)

py_package(
    name = "togsim_runtime",
    data = [":extension"],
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
