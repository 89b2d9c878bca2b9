load("//pkgs/togsim_runtime/cc:defs.bzl", "engine_library")
load("//tools:defs.bzl", "gtest_test")

engine_library(
    name = "core",
    srcs = ["core.cc"],
    hdrs = ["core.h"],
    deps = [
        "//pkgs/togsim_runtime/cc/dma",
        "//pkgs/togsim_runtime/cc/matrix_unit",
    ],
)

gtest_test(
    name = "core_test",
    srcs = ["core_test.cc"],
    deps = [
        ":core",
        "//pkgs/togsim_runtime/cc/testing",
    ],
)
