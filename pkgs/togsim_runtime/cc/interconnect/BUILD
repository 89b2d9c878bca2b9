load("//pkgs/togsim_runtime/cc:defs.bzl", "engine_library")
load("//tools:defs.bzl", "gtest_test")

engine_library(
    name = "interconnect",
    srcs = [
        "crossbar.cc",
        "crossbar.h",
        "interconnect.cc",
        "routed_network.cc",
        "routed_network.h",
        "routes.cc",
        "routes.h",
    ],
    hdrs = ["interconnect.h"],
    deps = ["//pkgs/togsim_runtime/cc/dram"],
)

gtest_test(
    name = "interconnect_test",
    srcs = ["interconnect_test.cc"],
    deps = [
        ":interconnect",
        "//pkgs/togsim_runtime/cc/testing",
    ],
)
