load("//pkgs/togsim_runtime/cc:defs.bzl", "engine_library")
load("//tools:defs.bzl", "gtest_test")

engine_library(
    name = "matrix_unit",
    srcs = [
        "matrix_unit.cc",
        "output_stationary_array.cc",
        "output_stationary_array.h",
        "result_queue.h",
        "weight_stationary_array.cc",
        "weight_stationary_array.h",
    ],
    hdrs = ["matrix_unit.h"],
    deps = ["//pkgs/togsim_runtime/cc/common"],
)

gtest_test(
    name = "matrix_unit_test",
    srcs = ["matrix_unit_test.cc"],
    deps = [
        ":matrix_unit",
        "//pkgs/togsim_runtime/cc/testing",
    ],
)
