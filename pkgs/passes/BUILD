load("//tools:defs.bzl", "py_module", "pytest_test")

_SOURCES = "src/togsim_passes/"

_COMMON = [
    "//pkgs/ir",
    "//pkgs/target",
    "//third_party:attrs",
    "//third_party:mlir",
]

_ISA = "//pkgs/isa_gemmini"

# Each pass, with the modules and packages that it needs beyond the common ones.
_PASSES = {
    "build_skeleton": [
        ":llvm_ops",
        ":preconditions",
    ],
    "dep_analysis": [":preconditions"],
    "dma_fine_grained": [],
    "legalize_vector_ops": [],
    "lower_to_emitc": [
        ":preconditions",
        ":trace_arithmetic",
    ],
    "lower_to_llvm": [":preconditions"],
    "lower_to_vcix": [
        ":arrays",
        _ISA,
    ],
    "lower_transfer_to_gemmini": [
        ":llvm_ops",
        ":preconditions",
        _ISA,
    ],
    "lower_vector_ops": [
        ":arrays",
        ":llvm_ops",
        ":pointers",
    ],
    "outline_tiles": [":preconditions"],
    "peel_wide_transfers": [
        ":preconditions",
        _ISA,
    ],
    "select_instructions": [
        ":patterns",
        _ISA,
    ],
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
    name = "preconditions",
    srcs = [_SOURCES + "preconditions.py"],
    deps = _COMMON + [
        ":base",
        _ISA,
    ],
)

py_module(
    name = "trace_arithmetic",
    srcs = [_SOURCES + "trace_arithmetic.py"],
    deps = _COMMON + [":base"],
)

py_module(
    name = "llvm_ops",
    srcs = [_SOURCES + "llvm_ops.py"],
    deps = _COMMON,
)

py_module(
    name = "pointers",
    srcs = [
        _SOURCES + "linear_forms.py",
        _SOURCES + "pointers.py",
    ],
    deps = _COMMON + [":llvm_ops"],
)

py_module(
    name = "patterns",
    srcs = [_SOURCES + "patterns.py"],
    deps = _COMMON,
)

py_module(
    name = "arrays",
    srcs = [
        _SOURCES + "array_passes.py",
        _SOURCES + "array_ports.py",
        _SOURCES + "array_program.py",
        _SOURCES + "output_stationary.py",
        _SOURCES + "vcix.py",
    ],
    deps = _COMMON + [
        ":base",
        ":llvm_ops",
        _ISA,
    ],
)

[py_module(
    name = name,
    srcs = [_SOURCES + name + ".py"],
    deps = _COMMON + [":base"] + deps,
) for name, deps in _PASSES.items()]

py_module(
    name = "passes",
    srcs = [_SOURCES + "pipeline.py"],
    deps = _COMMON + [
        ":base",
        ":patterns",
        _ISA,
    ] + [":" + name for name in _PASSES],
)

pytest_test(
    name = "passes_test",
    size = "medium",
    srcs = glob(["tests/*.py"]),
    data = glob(["tests/golden/**"]),
    deps = [
        ":base",
        ":dma_fine_grained",
        ":passes",
        "//pkgs/ir",
        "//pkgs/target",
        "//third_party:attrs",
        _ISA,
    ],
)
