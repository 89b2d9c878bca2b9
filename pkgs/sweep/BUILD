load("//tools:defs.bzl", "py_package", "pytest_test")

py_package(
    name = "sweep",
    deps = [],
)

pytest_test(
    name = "sweep_test",
    size = "medium",
    srcs = glob(["tests/*.py"]),
    deps = [],
)
