load("//tools:defs.bzl", "py_package", "pytest_test")

py_package(
    name = "graph_ir",
    deps = [],
)

pytest_test(
    name = "graph_ir_test",
    size = "small",
    srcs = glob(["tests/*.py"]),
    data = glob(["tests/graphs/**"]),
    deps = [],
)
