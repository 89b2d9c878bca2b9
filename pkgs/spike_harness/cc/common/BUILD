load("//pkgs/spike_harness/cc:defs.bzl", "harness_library")

harness_library(
    name = "common",
    srcs = [
        "memory.cc",
        "word.cc",
    ],
    hdrs = [
        "elements.h",
        "fault.h",
        "memory.h",
        "simd.h",
        "vector_state.h",
        "word.h",
    ],
    implementation_deps = ["//third_party:spike"],
    deps = ["//pkgs/isa_gemmini:cc"],
)
