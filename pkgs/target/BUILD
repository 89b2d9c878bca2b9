load("//tools:defs.bzl", "py_package")

py_package(
    name = "target",
    deps = [
        "//third_party:attrs",
        "//third_party:yaml",
    ],
)
