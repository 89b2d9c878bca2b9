load("//pkgs/togsim_runtime/cc:defs.bzl", "engine_library")

engine_library(
    name = "common",
    hdrs = [
        "config.h",
        "track.h",
    ],
)
