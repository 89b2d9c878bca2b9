load("//tools:defs.bzl", "py_package", "pytest_test")

py_package(
    name = "driver",
    deps = [
        "//pkgs/frontend",
        "//pkgs/ir",
        "//pkgs/isa_gemmini",
        "//pkgs/passes",
        "//pkgs/passes:patterns",
        "//pkgs/report",
        "//pkgs/spike_harness",
        "//pkgs/target",
        "//pkgs/tile_lang",
        "//pkgs/togsim_runtime",
        "//third_party:attrs",
        "//third_party:dask",
        "//third_party:llvm",
        "//third_party:matplotlib",
        "//third_party:mlir",
        "//third_party:numpy",
        "//third_party:rich",
        "//third_party:torch",
        "//third_party:transformers",
    ],
)

# One target, because each process spends seconds on importing torch.
pytest_test(
    name = "driver_test",
    size = "large",
    srcs = glob(["tests/*.py"]),
    deps = [
        ":driver",
        "//pkgs/frontend",
        "//pkgs/target",
        "//third_party:torch",
        "//third_party:transformers",
    ],
)
