load("//tools:defs.bzl", "py_package", "pytest_test")

py_package(
    name = "executor",
    deps = [],
)

pytest_test(
    name = "executor_test",
    size = "medium",
    srcs = glob(["tests/*.py"]),
    deps = [],
)
