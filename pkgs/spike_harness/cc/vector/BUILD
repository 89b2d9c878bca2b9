load("//pkgs/spike_harness/cc:defs.bzl", "harness_library")
load("//tools:defs.bzl", "gtest_test")

harness_library(
    name = "handlers",
    srcs = [
        "conversion_loops.cc",
        "elementwise.cc",
        "float_loops.cc",
        "handlers.cc",
        "integer_loops.cc",
        "mask_operations.cc",
        "permutations.cc",
        "reductions.cc",
        "vector_memory.cc",
    ],
    hdrs = [
        "elementwise_loop.h",
        "handlers.h",
    ],
    deps = ["//pkgs/spike_harness/cc/common"],
)

harness_library(
    name = "vector",
    srcs = ["fast_path.cc"],
    hdrs = ["fast_path.h"],
    deps = [
        ":handlers",
        "//pkgs/spike_harness/cc/hart",
    ],
)

harness_library(
    name = "spike_oracle",
    testonly = True,
    srcs = ["spike_oracle.cc"],
    hdrs = ["spike_oracle.h"],
    implementation_deps = [
        ":vector",
        "//pkgs/spike_harness/cc/costing",
        "//pkgs/spike_harness/cc/testing",
        "//third_party:spike",
    ],
)

gtest_test(
    name = "fast_path_test",
    srcs = ["fast_path_test.cc"],
    deps = [":spike_oracle"],
)
