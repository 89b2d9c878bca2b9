workspace(name = "togsim")

load("//third_party/conda:environment.bzl", "conda_environment")
load("//third_party/pypi:wheel.bzl", "python_wheel")
load("//third_party/spike:wheel.bzl", "spike_wheel")
load("//tools/checks:source_tree.bzl", "source_tree")

# Bazel's built-in files refer to these repositories, and would download them.
[local_repository(
    name = shim,
    path = "third_party/shims/" + shim,
) for shim in [
    "bazel_skylib",
    "remote_coverage_tools",
    "rules_cc",
    "rules_python",
]]

conda_environment(
    name = "conda",
    build_file = "//third_party/conda:conda.BUILD",
    lock = "//third_party/conda:environment.lock",
)

register_toolchains("@conda//:all")

spike_wheel(
    name = "spike",
    build_file = "//third_party/spike:spike.BUILD",
    lock = "//third_party/spike:spike.lock",
)

python_wheel(
    name = "colorlog",
    lock = "//third_party/pypi:colorlog.lock",
)

python_wheel(
    name = "torchao",
    lock = "//third_party/pypi:torchao.lock",
)

python_wheel(
    name = "expecttest",
    lock = "//third_party/pypi:expecttest.lock",
)

python_wheel(
    name = "loky",
    lock = "//third_party/pypi:loky.lock",
)

python_wheel(
    name = "optuna",
    lock = "//third_party/pypi:optuna.lock",
)

source_tree(name = "source_tree")
