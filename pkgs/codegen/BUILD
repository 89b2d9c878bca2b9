load("//tools:defs.bzl", "py_package", "pytest_test")

py_package(
    name = "codegen",
    deps = [
        "//pkgs/graph_ir",
        "//pkgs/graph_passes",
        "//pkgs/graph_passes:assign_layouts",
        "//pkgs/graph_passes:assign_memory_spaces",
        "//pkgs/graph_passes:base",
        "//pkgs/graph_passes:choose_packed_weights",
        "//pkgs/graph_passes:copy_aliased_inputs",
        "//pkgs/graph_passes:depth_first",
        "//pkgs/graph_passes:expand_operators",
        "//pkgs/graph_passes:find_repeats",
        "//pkgs/graph_passes:fuse",
        "//pkgs/graph_passes:fuse_prologues",
        "//pkgs/graph_passes:fuse_reduction_epilogues",
        "//pkgs/graph_passes:inline_masks",
        "//pkgs/graph_passes:multiply_on_vector_unit",
        "//pkgs/graph_passes:plan_memory",
        "//pkgs/graph_passes:prefetch_weights",
        "//pkgs/graph_passes:recognise_attention",
        "//pkgs/graph_passes:recompute_pointwise",
        "//pkgs/graph_passes:simplify",
        "//pkgs/graph_passes:split_k",
        "//pkgs/graph_passes:split_keys",
        "//pkgs/graph_passes:stage_on_chip",
        "//pkgs/graph_passes:unroll_repeats",
        "//pkgs/ir",
        "//pkgs/target",
        "//third_party:attrs",
        "//third_party:mlir",
        "//third_party:numpy",
        "//third_party:sympy",
    ],
)

pytest_test(
    name = "codegen_test",
    size = "medium",
    srcs = glob(["tests/*.py"]),
    deps = [
        ":codegen",
        "//pkgs/graph_ir",
        "//pkgs/ir",
        "//pkgs/target",
    ],
)
