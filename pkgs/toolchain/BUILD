load("//tools:defs.bzl", "py_package", "pytest_test")

py_package(
    name = "toolchain",
    deps = [
        "//pkgs/graph_ir",
        "//pkgs/ir",
        "//pkgs/isa_gemmini",
        "//pkgs/passes",
        "//pkgs/passes:patterns",
        "//pkgs/spike_harness",
        "//pkgs/target",
        "//pkgs/tile_lang",
        "//pkgs/togsim_runtime",
        "//third_party:attrs",
        "//third_party:llvm",
        "//third_party:numpy",
    ],
)

pytest_test(
    name = "toolchain_test",
    size = "medium",
    srcs = glob(["tests/*.py"]),
    deps = [
        ":toolchain",
        "//pkgs/target",
        "//third_party:numpy",
    ],
)
