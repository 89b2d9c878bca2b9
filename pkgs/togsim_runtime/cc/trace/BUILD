load("//pkgs/togsim_runtime/cc:defs.bzl", "engine_library")

engine_library(
    name = "trace",
    srcs = ["trace_library.cc"],
    hdrs = ["trace_library.h"],
    linkopts = ["-ldl"],
    deps = ["//pkgs/togsim_runtime/cc/core"],
)
