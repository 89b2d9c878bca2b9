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
        exclude = ["test_*.py"],
    ),
    imports = [],
    visibility = ["//:above_all_layers"],
    deps = [
        "//pkgs/driver",
        "//pkgs/tile_lang",
        "//third_party:numpy",
        "//third_party:timm",
        "//third_party:torch",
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
