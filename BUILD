exports_files(["pyproject.toml"])

# What sits on top of every layer, and so may depend on any of them.
package_group(
    name = "above_all_layers",
    packages = [
        "//benchmarks/...",
        "//examples/...",
        "//pkgs/driver/...",
        "//tests/...",
        "//tools/...",
    ],
)
