load("//tools:defs.bzl", "py_tool")

py_tool(
    name = "benchmarks",
    srcs = ["speed.py"],
    deps = [
        "//examples",
        "//pkgs/driver",
        "//third_party:torch",
    ],
)
