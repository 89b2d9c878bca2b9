load("//pkgs/togsim_runtime/cc:defs.bzl", "engine_library")

engine_library(
    name = "scheduler",
    srcs = ["scheduler.cc"],
    hdrs = ["scheduler.h"],
    deps = ["//pkgs/togsim_runtime/cc/common"],
)
