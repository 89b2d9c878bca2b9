load("//tools:defs.bzl", "py_package", "pytest_test")

py_package(
    name = "debugging",
    deps = [],
)

pytest_test(
    name = "debugging_test",
    size = "large",
    srcs = glob(["tests/*.py"]),
    deps = [],
)
