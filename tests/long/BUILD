load("//tools:defs.bzl", "pytest_test")

# These take minutes, so //... leaves them out.

pytest_test(
    name = "cluster",
    size = "large",
    srcs = ["test_cluster.py"],
    tags = ["manual"],
    deps = [
        "//pkgs/driver",
        "//pkgs/sweep",
        "//pkgs/target",
        "//third_party:dask",
        "//third_party:torch",
    ],
)

pytest_test(
    name = "search",
    size = "enormous",
    srcs = ["test_search.py"],
    tags = ["manual"],
    deps = [
        "//pkgs/driver",
        "//pkgs/sweep",
        "//pkgs/target",
        "//third_party:numpy",
        "//third_party:torch",
    ],
)

pytest_test(
    name = "mapping_quality",
    size = "enormous",
    srcs = ["test_mapping_quality.py"],
    tags = ["manual"],
    deps = ["//tests:random_workloads"],
)

pytest_test(
    name = "real_sizes",
    size = "large",
    srcs = ["test_real_sizes.py"],
    data = ["//examples:llama3_8b.json"],
    tags = ["manual"],
    deps = [
        "//pkgs/cli",
        "//pkgs/driver",
    ],
)

pytest_test(
    name = "manual",
    size = "large",
    srcs = ["test_manual.py"],
    tags = ["manual"],
    deps = ["//tests:manual"],
)

# Start it with `bazel run`, which keeps your network settings.
pytest_test(
    name = "generation",
    size = "enormous",
    srcs = ["test_generation.py"],
    tags = [
        "manual",
        "requires-network",
    ],
    deps = [
        "//pkgs/driver",
        "//third_party:torch",
        "//third_party:transformers",
    ],
)

pytest_test(
    name = "cache_edits",
    size = "enormous",
    srcs = ["test_cache_edits.py"],
    tags = ["manual"],
    deps = ["//tests:cache_edits"],
)

pytest_test(
    name = "scripts",
    size = "enormous",
    srcs = ["test_scripts.py"],
    data = glob(["user_scripts/*.py"]) + ["//examples:files"],
    tags = ["manual"],
    deps = ["//pkgs/cli"],
)

pytest_test(
    name = "serving",
    size = "large",
    srcs = ["test_serving.py"],
    tags = ["manual"],
    deps = ["//pkgs/cli"],
)

pytest_test(
    name = "matrix_unit",
    size = "enormous",
    srcs = ["test_matrix_unit.py"],
    tags = ["manual"],
    deps = [
        "//pkgs/driver",
        "//tests:support",
        "//third_party:torch",
        "//third_party:torchao",
        "//third_party:torchvision",
        "//third_party:transformers",
    ],
)
