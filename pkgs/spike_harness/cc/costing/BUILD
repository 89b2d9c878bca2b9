load("//pkgs/spike_harness/cc:defs.bzl", "harness_library")

harness_library(
    name = "costing",
    srcs = [
        "pipeline.cc",
        "scalar_model.cc",
        "tile_coster.cc",
        "tile_events.cc",
        "vector_class.cc",
        "vector_model.cc",
    ],
    hdrs = [
        "pipeline.h",
        "scalar_model.h",
        "tile_coster.h",
        "tile_events.h",
        "vector_class.h",
        "vector_model.h",
    ],
    deps = [
        "//pkgs/spike_harness/cc/common",
        "//pkgs/spike_harness/cc/hart",
        "//pkgs/spike_harness/cc/plugins",
        "//pkgs/spike_harness/cc/special_functions",
        "//third_party:spike",
    ],
)
