load("//tools:defs.bzl", "pytest_test")

# One target, so that all files share one import of torch and one cache of kernels. Pick some with --test_filter.
pytest_test(
    name = "tests",
    size = "large",
    srcs = glob(["*.py"]),
    deps = [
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
