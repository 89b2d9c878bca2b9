load("//pkgs/spike_harness/cc:defs.bzl", "harness_library")

harness_library(
    name = "plugins",
    srcs = ["added_instructions.cc"],
    hdrs = ["added_instructions.h"],
    deps = ["//pkgs/spike_harness/cc/common"],
)
