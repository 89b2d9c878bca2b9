load("//tools:defs.bzl", "py_package", "pytest_test")

py_package(
    name = "llm",
    deps = [
        "//pkgs/driver",
        "//pkgs/executor",
        "//pkgs/report",
        "//pkgs/target",
        "//third_party:attrs",
        "//third_party:torch",
        "//third_party:transformers",
    ],
)

pytest_test(
    name = "llm_test",
    size = "large",
    srcs = glob(["tests/*.py"]),
    deps = [
        ":llm",
        "//pkgs/driver",
        "//third_party:torch",
        "//third_party:transformers",
    ],
)
