load("//tools:defs.bzl", "py_package", "pytest_test")

py_package(
    name = "llm",
    deps = [
        "//pkgs/driver",
        "//pkgs/executor",
        "//pkgs/frontend",
        "//pkgs/report",
        "//pkgs/serving",
        "//pkgs/sweep",
        "//pkgs/target",
        "//pkgs/toolchain",
        "//third_party:attrs",
        "//third_party:torch",
        "//third_party:transformers",
    ],
)

pytest_test(
    name = "llm_test",
    size = "large",
    srcs = glob(
        ["tests/*.py"],
        exclude = ["tests/test_on_spike.py"],
    ),
    deps = [
        ":llm",
        "//pkgs/driver",
        "//pkgs/serving",
        "//third_party:attrs",
        "//third_party:torch",
        "//third_party:transformers",
    ],
)

# This takes minutes, so //... leaves it out.
pytest_test(
    name = "on_spike",
    size = "enormous",
    srcs = [
        "tests/families.py",
        "tests/test_on_spike.py",
    ],
    tags = ["manual"],
    deps = [
        ":llm",
        "//pkgs/driver",
        "//pkgs/serving",
        "//third_party:torch",
        "//third_party:transformers",
    ],
)
