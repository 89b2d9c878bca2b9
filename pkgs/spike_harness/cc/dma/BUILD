load("//pkgs/spike_harness/cc:defs.bzl", "harness_library")
load("//tools:defs.bzl", "gtest_test")

harness_library(
    name = "dma",
    srcs = [
        "block_copy.cc",
        "dma.cc",
        "dma_plan.cc",
        "transpose.cc",
    ],
    hdrs = [
        "block_copy.h",
        "dma.h",
        "dma_plan.h",
        "transpose.h",
    ],
    deps = [
        "//pkgs/isa_gemmini:cc",
        "//pkgs/spike_harness/cc/common",
    ],
)

gtest_test(
    name = "dma_test",
    srcs = ["dma_test.cc"],
    deps = [
        ":dma",
        "//pkgs/spike_harness/cc/common",
        "//pkgs/spike_harness/cc/testing",
    ],
)
