load("//tools:defs.bzl", "py_package", "pytest_test")

py_package(
    name = "cli",
    deps = [],
)

pytest_test(
    name = "cli_test",
    size = "large",
    srcs = glob(["tests/*.py"]),
    deps = [],
)
