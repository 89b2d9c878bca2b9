load("//tools:defs.bzl", "py_package", "pytest_test")

py_package(
    name = "driver",
    deps = [
        "//pkgs/device",
        "//pkgs/executor",
        "//pkgs/frontend",
        "//pkgs/graph_ir",
        "//pkgs/report",
        "//pkgs/rules",
        "//pkgs/sweep",
        "//pkgs/target",
        "//pkgs/tile_lang",
        "//pkgs/togsim_runtime",
        "//pkgs/toolchain",
        "//third_party:attrs",
        "//third_party:mlir",
        "//third_party:numpy",
        "//third_party:torch",
    ],
)

pytest_test(
    name = "driver_test",
    size = "large",
    srcs = glob(["tests/*.py"]),
    deps = [
        ":driver",
        "//pkgs/executor",
        "//pkgs/frontend",
        "//pkgs/graph_ir",
        "//third_party:torch",
    ],
)
