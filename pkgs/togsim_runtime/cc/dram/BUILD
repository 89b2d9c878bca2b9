load("//pkgs/togsim_runtime/cc:defs.bzl", "engine_library")
load("//tools:defs.bzl", "gtest_test")

engine_library(
    name = "dram",
    srcs = [
        "adaptive_dram.cc",
        "address_map.cc",
        "banks.cc",
        "channel_loads.cc",
        "controller.cc",
        "critical_channel.cc",
        "dram.cc",
        "exact_dram.cc",
        "replay.cc",
        "stream_skipper.cc",
    ],
    hdrs = [
        "adaptive_dram.h",
        "address_map.h",
        "arrivals.h",
        "banks.h",
        "channel_loads.h",
        "command_slots.h",
        "controller.h",
        "critical_channel.h",
        "dram.h",
        "exact_dram.h",
        "replay.h",
        "simple_dram.h",
        "stream_skipper.h",
    ],
    deps = ["//pkgs/togsim_runtime/cc/common"],
)

gtest_test(
    name = "dram_test",
    srcs = ["dram_test.cc"],
    deps = [
        ":dram",
        "//pkgs/togsim_runtime/cc/testing",
    ],
)
