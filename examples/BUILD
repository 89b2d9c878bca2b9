load("//tools:defs.bzl", "py_module", "pytest_test")

exports_files(["llama3_8b.json"])

filegroup(
    name = "files",
    srcs = glob(["**"]),
    visibility = ["//:above_all_layers"],
)

py_module(
    name = "examples",
    srcs = glob(
        ["*.py"],
        exclude = [
            "outside_tool.py",
            "test_*.py",
        ],
    ),
    imports = [],
    visibility = ["//:above_all_layers"],
    deps = [
        "//pkgs/driver",
        "//pkgs/tile_lang",
        "//third_party:numpy",
        "//third_party:pytest",
        "//third_party:timm",
        "//third_party:torch",
    ],
)

py_module(
    name = "outside_tool",
    srcs = ["outside_tool.py"],
    data = ["gather_rows.mlir"],
    imports = [],
    deps = [
        "//pkgs/executor",
        "//pkgs/ir",
        "//pkgs/passes:base",
        "//pkgs/passes:dma_fine_grained",
        "//pkgs/passes:peel_wide_transfers",
        "//pkgs/report",
        "//pkgs/target",
        "//third_party:attrs",
        "//third_party:mlir",
        "//third_party:numpy",
    ],
)

pytest_test(
    name = "examples_test",
    size = "large",
    srcs = ["test_examples.py"],
    deps = [
        ":examples",
        "//pkgs/driver",
        "//third_party:torch",
    ],
)

pytest_test(
    name = "outside_tool_test",
    size = "small",
    srcs = ["test_outside_tool.py"],
    deps = [":outside_tool"],
)

# This downloads weights, so //... leaves it out. Start it with `bazel run`, which keeps your network settings.
pytest_test(
    name = "pretrained_test",
    size = "large",
    srcs = ["test_pretrained.py"],
    tags = [
        "manual",
        "requires-network",
    ],
    deps = [
        ":examples",
        "//pkgs/driver",
        "//third_party:torch",
    ],
)
