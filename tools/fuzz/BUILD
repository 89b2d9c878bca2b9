load("//tools:defs.bzl", "py_module", "py_tool")

py_module(
    name = "library",
    srcs = glob(
        ["*.py"],
        exclude = ["main.py"],
    ),
    imports = [],
    visibility = ["//tests:__pkg__"],
    deps = [
        "//pkgs/debugging",
        "//pkgs/driver",
        "//pkgs/target",
        "//third_party:attrs",
        "//third_party:torch",
    ],
)

py_tool(
    name = "fuzz",
    srcs = ["main.py"],
    visibility = [
        "//tests:__pkg__",
        "//tools:__pkg__",
    ],
    deps = [
        ":library",
        "//third_party:torch",
    ],
)
