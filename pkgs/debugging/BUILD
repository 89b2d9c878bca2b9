load("//tools:defs.bzl", "py_package", "pytest_test")

py_package(
    name = "debugging",
    deps = [
        "//pkgs/device",
        "//pkgs/driver",
        "//pkgs/executor",
        "//pkgs/frontend",
        "//pkgs/graph_ir",
        "//pkgs/report",
        "//pkgs/spike_harness",
        "//pkgs/target",
        "//pkgs/tile_lang",
        "//pkgs/togsim_runtime",
        "//pkgs/toolchain",
        "//third_party:attrs",
        "//third_party:numpy",
        "//third_party:torch",
    ],
)

pytest_test(
    name = "debugging_test",
    size = "large",
    srcs = glob(["tests/*.py"]),
    deps = [
        ":debugging",
        "//third_party:torch",
    ],
)
