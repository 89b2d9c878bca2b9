load("//tools/install:wheel.bzl", "wheel")

exports_files([
    "CHANGELOG.md",
    "README.md",
    "environment.yml",
    "pyproject.toml",
])

wheel(
    name = "wheel",
    pyproject = "pyproject.toml",
    visibility = ["//tools/install:__pkg__"],
    deps = ["//pkgs/cli"],
)

# What sits on top of every layer, and so may depend on any of them.
package_group(
    name = "above_all_layers",
    packages = [
        "//",
        "//benchmarks/...",
        "//examples/...",
        "//pkgs/cli/...",
        "//tests/...",
        "//tools/...",
    ],
)
