load("//tools:defs.bzl", "py_package", "pytest_test")

py_package(
    name = "target",
    deps = [
        "//third_party:attrs",
        "//third_party:numpy",
        "//third_party:yaml",
    ],
)

pytest_test(
    name = "target_test",
    size = "small",
    srcs = glob(["tests/*.py"]),
    data = ["//docs:hardware.md"],
    deps = [
        ":target",
        "//third_party:yaml",
    ],
)
