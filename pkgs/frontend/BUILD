load("//tools:defs.bzl", "py_package", "pytest_test")

py_package(
    name = "frontend",
    deps = [],
)

pytest_test(
    name = "frontend_test",
    size = "large",
    srcs = glob(["tests/*.py"]),
    deps = [],
)
