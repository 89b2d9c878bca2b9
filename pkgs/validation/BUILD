load("//tools:defs.bzl", "py_package", "pytest_test")

py_package(
    name = "validation",
    deps = [
        "//pkgs/target",
        "//third_party:attrs",
        "//third_party:matplotlib",
        "//third_party:torch",
    ],
)

pytest_test(
    name = "validation_test",
    size = "large",
    srcs = glob(["tests/*.py"]),
    deps = [
        ":validation",
        "//pkgs/driver",
        "//third_party:torch",
    ],
)
