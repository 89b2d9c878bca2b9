load("//tools:defs.bzl", "py_package", "pytest_test")

py_package(
    name = "driver",
    deps = [],
)

pytest_test(
    name = "driver_test",
    size = "large",
    srcs = glob(["tests/*.py"]),
    deps = [],
)
