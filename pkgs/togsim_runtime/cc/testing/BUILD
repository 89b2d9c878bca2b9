load("//pkgs/togsim_runtime/cc:defs.bzl", "engine_library")

engine_library(
    name = "testing",
    testonly = True,
    hdrs = ["fixtures.h"],
    deps = [
        "//pkgs/togsim_runtime:trace_abi",
        "//pkgs/togsim_runtime/cc/common",
    ],
)
