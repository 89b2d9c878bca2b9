load("//pkgs/spike_harness/cc:defs.bzl", "harness_library")

harness_library(
    name = "testing",
    testonly = True,
    hdrs = ["random_data.h"],
    deps = ["//pkgs/spike_harness/cc/common"],
)
