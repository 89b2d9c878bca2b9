load("//tools:defs.bzl", "py_package", "pytest_test")

py_package(
    name = "codegen",
    deps = [],
)

pytest_test(
    name = "codegen_test",
    size = "medium",
    srcs = glob(["tests/*.py"]),
    deps = [],
)
