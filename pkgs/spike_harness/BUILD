load("//tools:defs.bzl", "native_library", "py_package", "pytest_files")

py_package(
    name = "spike_harness",
    data = [":extension"],
    deps = [
        "//pkgs/isa_gemmini",
        "//pkgs/target",
        "//third_party:attrs",
        "//third_party:elftools",
        "//third_party:numpy",
    ],
)

native_library(
    name = "extension",
    srcs = ["//pkgs/spike_harness/cc/bindings:module.cc"],
    module = "togsim_spike._spike",
    deps = [
        "//pkgs/native_support",
        "//pkgs/spike_harness/cc/bindings:read_config",
        "//pkgs/spike_harness/cc/costing",
        "//pkgs/spike_harness/cc/machine",
    ],
)

pytest_files(
    name = "tests",
    srcs = glob(["tests/test_*.py"]),
    helpers = ["tests/assembly.py"],
    deps = [
        ":spike_harness",
        "//pkgs/isa_gemmini",
        "//pkgs/target",
        "//third_party:llvm",
        "//third_party:numpy",
    ],
)
