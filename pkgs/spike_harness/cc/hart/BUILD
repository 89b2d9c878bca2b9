load("//pkgs/spike_harness/cc:defs.bzl", "harness_library")

# Its header includes Spike's, so whatever depends on it is compiled with Spike's old std::string ABI.
# gtest has the new one: a test reaches it only through a library's `implementation_deps`.
harness_library(
    name = "hart",
    srcs = ["hart.cc"],
    hdrs = ["hart.h"],
    deps = [
        "//pkgs/spike_harness/cc/common",
        "//third_party:spike",
    ],
)
