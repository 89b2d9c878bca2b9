load("//tools:defs.bzl", "py_package", "pytest_test")

py_package(
    name = "sweep",
    deps = [
        "//pkgs/energy",
        "//pkgs/executor",
        "//pkgs/target",
        "//pkgs/toolchain",
        "//third_party:attrs",
        "//third_party:dask",
        "//third_party:loky",
        "//third_party:numpy",
        "//third_party:optuna",
    ],
)

pytest_test(
    name = "sweep_test",
    size = "medium",
    srcs = glob(["tests/*.py"]),
    deps = [
        ":sweep",
        "//pkgs/executor",
        "//pkgs/target",
    ],
)
