load("//tools:defs.bzl", "py_module", "pytest_test")

exports_files(["declared_imports.py"])

py_module(
    name = "checks",
    srcs = [
        "declared_imports.py",
        "private_imports.py",
        "style.py",
    ],
    imports = [],
    visibility = ["//tools:__pkg__"],
)

[pytest_test(
    name = name,
    size = size,
    srcs = ["test_{}.py".format(name)],
    data = [files],
    deps = [":checks"],
) for name, size, files in [
    ("layout", "small", "@source_tree//:python"),
    ("style", "small", "@source_tree//:all"),
    ("types", "large", "@source_tree//:python"),
]]
