load("//tools:defs.bzl", "pytest_test")

_DEPS = [
    "//pkgs/driver",
    "//pkgs/ir",
    "//pkgs/target",
    "//pkgs/tile_lang",
    "//third_party:numpy",
    "//third_party:torch",
]

_WHOLE_MATRIX = "test_whole_matrix.py"

pytest_test(
    name = "tile",
    size = "large",
    srcs = glob(
        ["*.py"],
        exclude = [_WHOLE_MATRIX],
    ),
    data = [
        "//docs:extending.md",
        "//docs:tile_language.md",
    ],
    deps = _DEPS + [
        "//examples",
        "//pkgs/cli",
        "//pkgs/passes:base",
        "//third_party:attrs",
    ],
)

pytest_test(
    name = "whole_matrix",
    size = "large",
    srcs = [
        "op_matrix.py",
        "random_kernels.py",
        "tile_support.py",
        _WHOLE_MATRIX,
    ],
    tags = ["manual"],
    deps = _DEPS,
)
