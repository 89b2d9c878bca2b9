load("//tools:defs.bzl", "py_package", "py_tool", "pytest_test")

# The tests that need a simulator are in //tests/tile.
py_package(
    name = "tile_lang",
    deps = [
        "//pkgs/cost_model",
        "//pkgs/graph_ir",
        "//pkgs/ir",
        "//pkgs/loops",
        "//pkgs/target",
        "//third_party:attrs",
        "//third_party:mlir",
        "//third_party:numpy",
        "//third_party:sympy",
    ],
)

py_tool(
    name = "reference",
    srcs = ["src/togsim_tile/reference.py"],
    deps = [":tile_lang"],
)

pytest_test(
    name = "tile_lang_test",
    size = "small",
    srcs = glob(["tests/*.py"]),
    deps = [
        ":tile_lang",
        "//pkgs/ir",
        "//pkgs/target",
        "//third_party:numpy",
    ],
)
