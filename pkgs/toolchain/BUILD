load("//tools:defs.bzl", "py_package", "pytest_test")

py_package(
    name = "toolchain",
    deps = ["//third_party:llvm"],
)

pytest_test(
    name = "toolchain_test",
    size = "medium",
    srcs = glob(["tests/*.py"]),
    deps = [],
)
