load("//tools:defs.bzl", "py_module", "pytest_test")

py_module(
    name = "manual",
    srcs = ["manual.py"],
    data = [
        "//docs:manual",
        "//examples:files",
    ],
    imports = [],
    visibility = ["//tests:__subpackages__"],
    deps = ["//pkgs/cli"],
)

# One target, so that all files share one import of torch and one cache of kernels. Pick some with --test_filter.
pytest_test(
    name = "tests",
    size = "large",
    srcs = glob(
        ["*.py"],
        exclude = ["manual.py"],
    ),
    deps = [
        ":manual",
        "//pkgs/cli",
        "//pkgs/codegen",
        "//pkgs/driver",
        "//pkgs/executor",
        "//pkgs/report",
        "//pkgs/spike_harness",
        "//pkgs/target",
        "//third_party:attrs",
        "//third_party:torch",
        "//tools/fuzz",
        "//tools/fuzz:library",
    ],
)
