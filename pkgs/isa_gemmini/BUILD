load("//tools:defs.bzl", "py_package", "py_tool", "pytest_test")

py_package(
    name = "isa_gemmini",
    deps = [
        "//pkgs/target",
        "//third_party:attrs",
    ],
)

[py_tool(
    name = name,
    srcs = ["src/togsim_isa_gemmini/{}.py".format(name)],
    deps = [":isa_gemmini"],
) for name in [
    "header",
    "reference",
]]

genrule(
    name = "write_header",
    outs = ["isa.h"],
    cmd = "$(execpath :header) > $@",
    tools = [":header"],
)

cc_library(
    name = "cc",
    hdrs = ["isa.h"],
    visibility = ["//pkgs/spike_harness:__subpackages__"],
)

pytest_test(
    name = "test_isa",
    size = "small",
    srcs = glob(["tests/*.py"]),
    data = ["//docs:isa.md"],
    deps = [
        ":isa_gemmini",
        "//pkgs/target",
    ],
)
