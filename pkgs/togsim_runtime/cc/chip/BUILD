load("//pkgs/togsim_runtime/cc:defs.bzl", "engine_library")
load("//tools:defs.bzl", "gtest_test")

engine_library(
    name = "chip",
    srcs = ["chip.cc"],
    hdrs = ["chip.h"],
    deps = ["//pkgs/togsim_runtime/cc/core"],
)

gtest_test(
    name = "chip_test",
    srcs = ["chip_test.cc"],
    deps = [
        ":chip",
        "//pkgs/togsim_runtime/cc/testing",
    ],
)
