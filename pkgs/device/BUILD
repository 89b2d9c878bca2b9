load("//tools:defs.bzl", "py_package", "pytest_test")

py_package(
    name = "device",
    deps = [
        "//third_party:torch",
    ],
)

pytest_test(
    name = "device_test",
    srcs = glob(["tests/*.py"]),
    deps = [
        ":device",
        "//third_party:torch",
    ],
)
