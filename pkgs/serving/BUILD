load("//tools:defs.bzl", "py_package", "pytest_test")

py_package(
    name = "serving",
    deps = [
        "//pkgs/target",
        "//third_party:attrs",
        "//third_party:numpy",
    ],
)

pytest_test(
    name = "serving_test",
    size = "small",
    srcs = glob(["tests/*.py"]),
    deps = [
        ":serving",
        "//pkgs/target",
    ],
)
