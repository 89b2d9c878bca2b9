load("//tools:defs.bzl", "py_module", "py_package", "pytest_test")

py_package(
    name = "report",
    deps = [
        "//pkgs/energy",
        "//pkgs/target",
        "//third_party:attrs",
        "//third_party:numpy",
        "//third_party:plotly",
        "//third_party:rich",
    ],
)

py_module(
    name = "samples",
    srcs = ["tests/samples.py"],
    imports = ["tests"],
    visibility = ["//visibility:private"],
    deps = [
        ":report",
        "//pkgs/energy",
        "//pkgs/target",
        "//third_party:numpy",
    ],
)

pytest_test(
    name = "report_test",
    size = "small",
    srcs = glob(["tests/test_*.py"]),
    deps = [
        ":report",
        ":samples",
        "//pkgs/target",
        "//third_party:attrs",
    ],
)

# This needs Chromium and its driver on PATH, so //... leaves it out. Start it with `bazel run`.
pytest_test(
    name = "browser_test",
    srcs = glob(["browser/*.py"]),
    tags = ["manual"],
    deps = [
        ":report",
        ":samples",
        "//pkgs/target",
        "//third_party:attrs",
        "//third_party:numpy",
        "//third_party:selenium",
    ],
)
