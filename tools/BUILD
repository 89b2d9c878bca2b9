load(":defs.bzl", "py_module", "py_tool", "pytest_test")

exports_files(["pytest_main.py"])

py_module(
    name = "invocation",
    srcs = ["invocation.py"],
    imports = [],
    visibility = ["//:above_all_layers"],
)

py_tool(
    name = "python",
    srcs = ["python.py"],
    deps = [
        ":invocation",
        "//pkgs/cli",
    ],
)

[py_tool(
    name = name,
    srcs = [name + ".py"],
    deps = [
        ":invocation",
        "//pkgs/cli",
    ],
) for name in [
    "compile",
    "diff",
    "explore",
    "llm",
    "opt",
    "script",
    "sensitivity",
    "serve",
    "sweep",
    "validate",
]]

alias(
    name = "conformance",
    actual = "//tools/conformance",
)

alias(
    name = "fuzz",
    actual = "//tools/fuzz",
)

py_tool(
    name = "format",
    srcs = ["format.py"],
    deps = [
        ":invocation",
        "//tools/checks",
    ],
)

py_tool(
    name = "lock",
    srcs = ["lock.py"],
)

py_tool(
    name = "count_tests",
    srcs = ["count_tests.py"],
)

pytest_test(
    name = "count_tests_test",
    size = "small",
    srcs = ["test_count_tests.py"],
    deps = [":count_tests"],
)

pytest_test(
    name = "invocation_test",
    size = "small",
    srcs = ["test_invocation.py"],
    data = [":python"],
)
