load("//tools:defs.bzl", "py_package")

py_package(
    name = "ir",
    deps = [
        "//pkgs/target",
        "//third_party:attrs",
        "//third_party:mlir",
        "//third_party:numpy",
        "//third_party:sympy",
    ],
)
