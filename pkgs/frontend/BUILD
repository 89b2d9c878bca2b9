load("//tools:defs.bzl", "py_package", "pytest_test")

py_package(
    name = "frontend",
    deps = [
        "//pkgs/device",
        "//pkgs/graph_ir",
        "//pkgs/ir",
        "//pkgs/quantisation",
        "//pkgs/rules",
        "//pkgs/target",
        "//third_party:attrs",
        "//third_party:numpy",
        "//third_party:sympy",
        "//third_party:torch",
    ],
)

pytest_test(
    name = "frontend_test",
    size = "large",
    srcs = glob(["tests/*.py"]),
    deps = [
        ":frontend",
        "//pkgs/graph_ir",
        "//third_party:torch",
    ],
)
