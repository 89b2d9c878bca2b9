load("//tools:defs.bzl", "py_package", "pytest_test")

py_package(
    name = "graph_ir",
    deps = [
        "//pkgs/ir",
        "//pkgs/target",
        "//third_party:attrs",
    ],
)

pytest_test(
    name = "graph_ir_test",
    size = "small",
    srcs = glob(["tests/*.py"]),
    data = glob(["tests/graphs/**"]),
    deps = [
        ":graph_ir",
        "//pkgs/target",
    ],
)
