load("//tools:defs.bzl", "py_package", "pytest_test")

py_package(
    name = "cost_model",
    deps = [
        "//pkgs/graph_ir",
        "//pkgs/ir",
        "//pkgs/target",
        "//third_party:attrs",
        "//third_party:numpy",
    ],
)

pytest_test(
    name = "cost_model_test",
    size = "medium",
    srcs = glob(["tests/*.py"]),
    deps = [
        ":cost_model",
        "//pkgs/target",
    ],
)
