load("//tools:defs.bzl", "py_package", "pytest_test")

py_package(
    name = "quantisation",
    deps = [
        "//pkgs/graph_ir",
        "//pkgs/target",
        "//third_party:attrs",
        "//third_party:numpy",
    ],
)

pytest_test(
    name = "quantisation_test",
    size = "small",
    srcs = glob(["tests/*.py"]),
    deps = [
        ":quantisation",
        "//pkgs/graph_ir",
        "//pkgs/target",
        "//third_party:numpy",
    ],
)
