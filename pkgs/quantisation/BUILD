load("//tools:defs.bzl", "py_package")

py_package(
    name = "quantisation",
    deps = [
        "//pkgs/graph_ir",
        "//pkgs/target",
        "//third_party:attrs",
        "//third_party:numpy",
    ],
)
