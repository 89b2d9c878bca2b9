load("//pkgs/togsim_runtime/cc:defs.bzl", "engine_library")
load("//tools:defs.bzl", "gtest_test")

engine_library(
    name = "dma",
    srcs = [
        "dma_engine.cc",
        "footprint.cc",
        "prefetcher.cc",
        "request_planner.cc",
    ],
    hdrs = [
        "dma_engine.h",
        "dma_time_tracker.h",
        "footprint.h",
        "prefetcher.h",
        "request_planner.h",
        "resident_tensors.h",
    ],
    deps = [
        "//pkgs/togsim_runtime:trace_abi",
        "//pkgs/togsim_runtime/cc/common",
        "//pkgs/togsim_runtime/cc/dram",
        "//pkgs/togsim_runtime/cc/memory",
    ],
)

gtest_test(
    name = "request_planner_test",
    srcs = ["request_planner_test.cc"],
    deps = [
        ":dma",
        "//pkgs/togsim_runtime/cc/testing",
    ],
)
