load("//tools:defs.bzl", "py_package", "pytest_test")

py_package(
    name = "loops",
    deps = [
        "//pkgs/cost_model",
        "//pkgs/graph_ir",
        "//pkgs/ir",
        "//pkgs/target",
        "//third_party:attrs",
        "//third_party:mlir",
    ],
)

pytest_test(
    name = "loops_test",
    size = "medium",
    srcs = glob(["tests/*.py"]),
    deps = [
        ":loops",
        "//pkgs/graph_ir",
        "//pkgs/ir",
    ],
)
