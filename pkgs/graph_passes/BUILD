load("//tools:defs.bzl", "py_module", "pytest_test")

_SOURCES = "src/togsim_graph_passes/"

_COMMON = [
    "//pkgs/graph_ir",
    "//pkgs/target",
    "//third_party:attrs",
]

# Each pass, with the modules that it needs beyond the base.
_PASSES = {
    "copy_aliased_inputs": [],
    "expand_operators": [],
    "find_repeats": [],
    "fuse": [
        ":fusion",
        ":simplify",
    ],
    "fuse_prologues": [],
    "fuse_reduction_epilogues": [":fusion"],
    "plan_memory": [],
    "recompute_pointwise": [
        ":fusion",
        ":reshape",
    ],
    "simplify": [":reshape"],
    "split_k": [":reshape"],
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
    name = "fusion",
    srcs = [_SOURCES + "fusion.py"],
    deps = _COMMON + [":reshape"],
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
