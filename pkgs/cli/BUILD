load("//tools:defs.bzl", "py_package", "pytest_test")

py_package(
    name = "cli",
    deps = [
        "//pkgs/codegen",
        "//pkgs/debugging",
        "//pkgs/driver",
        "//pkgs/energy",
        "//pkgs/executor",
        "//pkgs/frontend",
        "//pkgs/graph_ir",
        "//pkgs/llm",
        "//pkgs/passes",
        "//pkgs/report",
        "//pkgs/serving",
        "//pkgs/sweep",
        "//pkgs/target",
        "//pkgs/toolchain",
        "//pkgs/validation",
        "//third_party:attrs",
        "//third_party:matplotlib",
        "//third_party:rich",
        "//third_party:torch",
        "//third_party:yaml",
    ],
)

pytest_test(
    name = "cli_test",
    size = "large",
    srcs = glob(["tests/*.py"]),
    deps = [
        ":cli",
        "//pkgs/driver",
        "//pkgs/executor",
        "//pkgs/graph_ir",
        "//pkgs/toolchain",
        "//third_party:torch",
    ],
)
