load("//tools:defs.bzl", "py_package", "py_tool")

# Its tests need a simulator, so they are in //tests/tile.
py_package(
    name = "tile_lang",
    deps = [
        "//pkgs/ir",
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
