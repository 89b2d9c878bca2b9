load("//tools:defs.bzl", "py_module", "py_tool", "pytest_test")

py_tool(
    name = "make_wheel",
    srcs = ["make_wheel.py"],
    visibility = ["//:__pkg__"],
    deps = [
        "//pkgs/target",
        "//third_party:elftools",
    ],
)

py_module(
    name = "build_backend",
    srcs = ["build_backend.py"],
    imports = [],
)

pytest_test(
    name = "wheel_test",
    size = "small",
    srcs = ["test_wheel.py"],
    data = [
        "//:environment.yml",
        "//:wheel",
        # It brings libriscv.so.
        "//pkgs/spike_harness",
        "//third_party/conda:environment.txt",
        "//third_party/spike:spike.lock",
    ],
    deps = [
        "//pkgs/target",
        "//third_party:elftools",
        "//third_party:yaml",
    ],
)
