load("//tools:defs.bzl", "py_package")

py_package(
    name = "frontend",
    deps = [
        "//pkgs/ir",
        "//pkgs/target",
        "//third_party:attrs",
        "//third_party:mlir",
        "//third_party:sympy",
        "//third_party:torch",
    ],
)
