load("//tools:defs.bzl", "py_package", "pytest_test")

py_package(
    name = "llm",
    deps = [],
)

pytest_test(
    name = "llm_test",
    size = "large",
    srcs = glob(["tests/*.py"]),
    deps = [],
)
