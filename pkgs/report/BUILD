load("//tools:defs.bzl", "py_package", "pytest_test")

py_package(
    name = "report",
    deps = [
        "//pkgs/target",
        "//third_party:attrs",
        "//third_party:numpy",
        "//third_party:plotly",
        "//third_party:rich",
    ],
)

pytest_test(
    name = "report_test",
    size = "small",
    srcs = glob(["tests/*.py"]),
    deps = [
        ":report",
        "//pkgs/target",
        "//third_party:attrs",
    ],
)
