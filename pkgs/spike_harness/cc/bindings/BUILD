load("//pkgs/spike_harness/cc:defs.bzl", "harness_library")

exports_files(
    ["module.cc"],
    visibility = ["//pkgs/spike_harness:__pkg__"],
)

harness_library(
    name = "read_config",
    srcs = ["read_config.cc"],
    hdrs = ["read_config.h"],
    deps = [
        "//pkgs/native_support",
        "//pkgs/spike_harness/cc/costing",
        "//pkgs/spike_harness/cc/machine",
    ],
)
