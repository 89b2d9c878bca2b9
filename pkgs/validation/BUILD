load("//tools:defs.bzl", "py_package", "pytest_test")

py_package(
    name = "validation",
    deps = [],
)

pytest_test(
    name = "validation_test",
    size = "large",
    srcs = glob(["tests/*.py"]),
    deps = [],
)
