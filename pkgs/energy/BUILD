load("//tools:defs.bzl", "py_package", "pytest_test")

py_package(
    name = "energy",
    deps = [
        "//pkgs/target",
        "//third_party:attrs",
    ],
)

pytest_test(
    name = "energy_test",
    size = "small",
    srcs = glob(["tests/*.py"]),
    data = ["//docs:energy.md"],
    deps = [
        ":energy",
        "//pkgs/target",
        "//third_party:attrs",
    ],
)
