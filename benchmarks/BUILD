load("//tools:defs.bzl", "py_tool")

py_tool(
    name = "benchmarks",
    # The first is the entry point.
    # buildifier: leave-alone
    srcs = [
        "speed.py",
        "commands.py",
        "measuring.py",
        "row.py",
        "rows.py",
        "scale_sim.py",
        "serving.py",
        "workloads.py",
    ],
    data = ["//examples:llama3_8b.json"],
    deps = [
        "//examples",
        "//pkgs/cli",
        "//pkgs/codegen",
        "//pkgs/driver",
        "//pkgs/executor",
        "//pkgs/report",
        "//pkgs/sweep",
        "//pkgs/target",
        "//third_party:attrs",
        "//third_party:torch",
        "//third_party:torchvision",
        "//third_party:transformers",
    ],
)
