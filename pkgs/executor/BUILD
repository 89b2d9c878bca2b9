load("//tools:defs.bzl", "py_package", "pytest_test")

py_package(
    name = "executor",
    deps = [
        "//pkgs/codegen",
        "//pkgs/energy",
        "//pkgs/graph_ir",
        "//pkgs/graph_passes:plan_memory",
        "//pkgs/graph_passes:prefetch_weights",
        "//pkgs/graph_passes:unroll_repeats",
        "//pkgs/ir",
        "//pkgs/passes",
        "//pkgs/report",
        "//pkgs/spike_harness",
        "//pkgs/target",
        "//pkgs/togsim_runtime",
        "//pkgs/toolchain",
        "//third_party:attrs",
        "//third_party:numpy",
    ],
)

pytest_test(
    name = "executor_test",
    size = "medium",
    srcs = glob(["tests/*.py"]),
    deps = [
        ":executor",
        "//pkgs/ir",
        "//pkgs/report",
        "//pkgs/target",
        "//third_party:attrs",
        "//third_party:numpy",
    ],
)
