load("//tools:defs.bzl", "py_module", "py_tool", "pytest_test")

# These need no operator database, which takes long to import.
py_module(
    name = "results",
    srcs = [
        "comparison.py",
        "results.py",
    ],
    imports = [],
    visibility = ["//visibility:private"],
    deps = [
        "//pkgs/debugging",
        "//third_party:attrs",
        "//third_party:torch",
    ],
)

py_module(
    name = "judge",
    srcs = [
        "database.py",
        "judge.py",
    ],
    imports = [],
    visibility = ["//visibility:private"],
    deps = [
        ":results",
        "//pkgs/driver",
        "//third_party:attrs",
        "//third_party:expecttest",
        "//third_party:torch",
    ],
)

py_tool(
    name = "conformance",
    srcs = ["main.py"],
    visibility = ["//tools:__pkg__"],
    deps = [
        ":judge",
        ":results",
        "//pkgs/driver",
    ],
)

pytest_test(
    name = "results_test",
    size = "small",
    srcs = ["test_results.py"],
    deps = [
        ":results",
        "//third_party:torch",
    ],
)
