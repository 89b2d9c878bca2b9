load("//pkgs/spike_harness/cc:defs.bzl", "harness_library")
load("//tools:defs.bzl", "gtest_test")

harness_library(
    name = "special_functions",
    srcs = ["special_functions.cc"],
    hdrs = ["special_functions.h"],
    deps = [
        "//pkgs/isa_gemmini:cc",
        "//pkgs/spike_harness/cc/common",
    ],
)

gtest_test(
    name = "special_functions_test",
    srcs = ["special_functions_test.cc"],
    deps = [
        ":special_functions",
        "//pkgs/isa_gemmini:cc",
        "//pkgs/spike_harness/cc/testing",
    ],
)
