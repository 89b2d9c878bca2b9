load("//pkgs/spike_harness/cc:defs.bzl", "harness_library")

harness_library(
    name = "machine",
    srcs = [
        "extension.cc",
        "machine.cc",
    ],
    hdrs = [
        "extension.h",
        "machine.h",
    ],
    deps = [
        "//pkgs/spike_harness/cc/common",
        "//pkgs/spike_harness/cc/dma",
        "//pkgs/spike_harness/cc/hart",
        "//pkgs/spike_harness/cc/matrix_unit",
        "//pkgs/spike_harness/cc/plugins",
        "//pkgs/spike_harness/cc/special_functions",
        "//pkgs/spike_harness/cc/vector",
        "//third_party:spike",
    ],
)
