load("//tools:defs.bzl", "py_package", "pytest_test")

py_package(
    name = "ir",
    deps = [
        "//pkgs/target",
        "//third_party:attrs",
        "//third_party:mlir",
        "//third_party:sympy",
    ],
)

pytest_test(
    name = "ir_test",
    size = "small",
    srcs = glob(["tests/*.py"]),
    deps = [
        ":ir",
        "//pkgs/target",
        "//third_party:attrs",
        "//third_party:mlir",
        "//third_party:sympy",
    ],
)
