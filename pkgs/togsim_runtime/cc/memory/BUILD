load("//pkgs/togsim_runtime/cc:defs.bzl", "engine_library")
load("//tools:defs.bzl", "gtest_test")

engine_library(
    name = "memory",
    srcs = [
        "l2_cache.cc",
        "memory_port.cc",
        "memory_system.cc",
    ],
    hdrs = [
        "l2_cache.h",
        "memory_port.h",
        "memory_system.h",
    ],
    deps = [
        "//pkgs/togsim_runtime/cc/dram",
        "//pkgs/togsim_runtime/cc/interconnect",
        "//pkgs/togsim_runtime/cc/scheduler",
    ],
)

gtest_test(
    name = "memory_system_test",
    srcs = ["memory_system_test.cc"],
    deps = [
        ":memory",
        "//pkgs/togsim_runtime/cc/testing",
    ],
)
