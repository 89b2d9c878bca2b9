load("//tools:defs.bzl", "py_module", "pytest_test")

py_module(
    name = "manual",
    srcs = ["manual.py"],
    data = [
        "//docs:manual",
        "//examples:files",
    ],
    imports = [],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//pkgs/cli",
        "//third_party:pytest",
    ],
)

py_module(
    name = "cache_edits",
    srcs = ["cache_edits.py"],
    imports = [],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//pkgs/driver",
        "//third_party:pytest",
        "//third_party:torch",
    ],
)

py_module(
    name = "support",
    srcs = [
        "quantised.py",
        "support.py",
    ],
    imports = ["."],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//pkgs/driver",
        "//third_party:torch",
    ],
)

py_module(
    name = "random_workloads",
    srcs = ["random_workloads.py"],
    imports = [],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//pkgs/driver",
        "//third_party:attrs",
        "//third_party:torch",
    ],
)

# One target, so that the files of a shard share one import of torch and one cache of kernels. Pick some with --test_filter.
pytest_test(
    name = "tests",
    size = "large",
    srcs = glob(
        ["*.py"],
        exclude = [
            "cache_edits.py",
            "manual.py",
            "quantised.py",
            "random_workloads.py",
            "support.py",
        ],
    ),
    data = glob(["released/**"]),
    shard_count = 2,
    deps = [
        ":cache_edits",
        ":manual",
        ":random_workloads",
        ":support",
        "//pkgs/cli",
        "//pkgs/codegen",
        "//pkgs/driver",
        "//pkgs/executor",
        "//pkgs/frontend",
        "//pkgs/graph_ir",
        "//pkgs/isa_gemmini",
        "//pkgs/llm",
        "//pkgs/report",
        "//pkgs/serving",
        "//pkgs/spike_harness",
        "//pkgs/target",
        "//pkgs/tile_lang",
        "//third_party:attrs",
        "//third_party:numpy",
        "//third_party:torch",
        "//third_party:transformers",
        "//tools/fuzz",
        "//tools/fuzz:library",
    ],
)
