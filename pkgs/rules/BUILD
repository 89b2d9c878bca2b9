load("//tools:defs.bzl", "py_package", "pytest_test")

py_package(
    name = "rules",
    deps = [
        "//pkgs/graph_ir",
        "//third_party:attrs",
        "//third_party:torch",
    ],
)

pytest_test(
    name = "rules_test",
    size = "medium",
    srcs = glob(["tests/*.py"]),
    deps = [
        ":rules",
        "//third_party:torch",
    ],
)
