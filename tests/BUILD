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
    deps = [
        "//pkgs/driver",
        "//third_party:pytest",
    ],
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
        "//pkgs/driver",
        "//pkgs/frontend",
        "//pkgs/ir",
        "//pkgs/report",
        "//pkgs/spike_harness",
        "//pkgs/target",
        "//pkgs/togsim_runtime",
        "//third_party:attrs",
        "//third_party:numpy",
        "//third_party:torch",
        "//tools:opt",
        "//tools/fuzz",
        "//tools/fuzz:library",
    ],
)
