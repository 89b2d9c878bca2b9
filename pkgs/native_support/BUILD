load("//tools:defs.bzl", "native_library", "pytest_test")

# What the bindings of both simulators need. It has only headers, so each compiles it with its own std::string ABI.
cc_library(
    name = "native_support",
    hdrs = glob(["cc/*.h"]),
    visibility = [
        "//pkgs/spike_harness:__subpackages__",
        "//pkgs/togsim_runtime:__subpackages__",
    ],
    deps = ["//third_party:nanobind"],
)

native_library(
    name = "probe",
    testonly = True,
    srcs = ["tests/probe.cc"],
    folder = "tests",
    module = "probe",
    deps = [":native_support"],
)

pytest_test(
    name = "support_test",
    size = "small",
    srcs = ["tests/test_support.py"],
    data = [":probe"],
)
