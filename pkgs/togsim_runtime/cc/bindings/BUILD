load("//pkgs/togsim_runtime/cc:defs.bzl", "engine_library")

exports_files(
    ["module.cc"],
    visibility = ["//pkgs/togsim_runtime:__pkg__"],
)

engine_library(
    name = "bindings",
    srcs = [
        "read_config.cc",
        "results.cc",
    ],
    hdrs = [
        "read_config.h",
        "results.h",
    ],
    deps = [
        "//pkgs/native_support",
        "//pkgs/togsim_runtime/cc/chip",
        "//pkgs/togsim_runtime/cc/common",
    ],
)
