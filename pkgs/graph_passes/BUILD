load("//tools:defs.bzl", "py_module", "pytest_test")

_SOURCES = "src/togsim_graph_passes/"

_COMMON = [
    "//pkgs/graph_ir",
    "//pkgs/target",
    "//third_party:attrs",
]

# Each pass, with the modules that it needs beyond the base.
_PASSES = {
    "assign_layouts": [
        ":restride",
        ":simplify",
    ],
    "assign_memory_spaces": [":resident_area"],
    "block_windows": [],
    "choose_packed_weights": [],
    "copy_aliased_inputs": [],
    "copy_at_boundaries": [
        ":reshape",
        "//pkgs/ir",
    ],
    "depth_first": [
        ":assign_memory_spaces",
        ":bands",
    ],
    "expand_operators": [],
    "find_repeats": [],
    "fuse": [
        ":fusion",
        ":simplify",
    ],
    "fuse_page_gathers": [
        ":reshape",
        ":simplify",
    ],
    "fuse_prologues": [],
    "fuse_reduction_epilogues": [":fusion"],
    "inline_masks": [":simplify"],
    "legalize_matmuls": [":reshape"],
    "narrow_operands": [
        ":reshape",
        ":simplify",
        "//pkgs/quantisation",
    ],
    "plan_memory": [],
    "prefetch_weights": [":resident_area"],
    "recompute_pointwise": [
        ":fusion",
        ":reshape",
    ],
    "simplify": [":reshape"],
    "split_k": [":reshape"],
    "recognise_attention": [
        ":fusion",
        ":softmax",
    ],
    "fuse_small_attention": [
        ":fuse",
        ":recognise_attention",
        ":simplify",
    ],
    "stage_on_chip": [
        ":reshape",
        ":restride",
    ],
    "multiply_on_vector_unit": [":reshape"],
    "split_keys": [":reshape"],
    "split_sequences": [],
    "unroll_repeats": [],
}

py_module(
    name = "base",
    srcs = [
        _SOURCES + "__init__.py",
        _SOURCES + "base.py",
    ],
    data = [_SOURCES + "py.typed"],
    deps = _COMMON,
)

py_module(
    name = "reshape",
    srcs = [_SOURCES + "reshape.py"],
    deps = _COMMON,
)

py_module(
    name = "softmax",
    srcs = [_SOURCES + "softmax.py"],
    deps = _COMMON,
)

py_module(
    name = "fusion",
    srcs = [_SOURCES + "fusion.py"],
    deps = _COMMON + [":reshape"],
)

py_module(
    name = "restride",
    srcs = [_SOURCES + "restride.py"],
    deps = _COMMON + [":reshape"],
)

py_module(
    name = "bands",
    srcs = [_SOURCES + "bands.py"],
    deps = _COMMON + [
        ":reshape",
        "//pkgs/ir",
    ],
)

py_module(
    name = "resident_area",
    srcs = [_SOURCES + "resident_area.py"],
    deps = _COMMON + ["//pkgs/ir"],
)

[py_module(
    name = name,
    srcs = [_SOURCES + name + ".py"],
    deps = _COMMON + [":base"] + deps,
) for name, deps in _PASSES.items()]

py_module(
    name = "graph_passes",
    srcs = [_SOURCES + "pipeline.py"],
    deps = _COMMON + [":base"] + [":" + name for name in _PASSES],
)

pytest_test(
    name = "graph_passes_test",
    size = "small",
    srcs = glob(["tests/*.py"]),
    data = glob(["tests/golden/**"]),
    deps = _COMMON + [
        ":base",
        ":graph_passes",
    ] + [":" + name for name in _PASSES],
)
