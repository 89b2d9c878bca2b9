load("//pkgs/spike_harness/cc:defs.bzl", "harness_library")
load("//tools:defs.bzl", "gtest_test")

harness_library(
    name = "matrix_unit",
    srcs = [
        "gemm.cc",
        "row_formats.cc",
        "systolic_array.cc",
        "weight_slot.cc",
    ],
    hdrs = [
        "gemm.h",
        "row_formats.h",
        "systolic_array.h",
        "weight_slot.h",
    ],
    deps = [
        "//pkgs/isa_gemmini:cc",
        "//pkgs/spike_harness/cc/common",
    ],
)

gtest_test(
    name = "systolic_array_test",
    srcs = ["systolic_array_test.cc"],
    deps = [
        ":matrix_unit",
        "//pkgs/spike_harness/cc/testing",
    ],
)
