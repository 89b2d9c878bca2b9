load("//tools:defs.bzl", "pytest_test")

_DEPS = [
    "//pkgs/driver",
    "//third_party:torch",
    "//third_party:transformers",
]

pytest_test(
    name = "small_test",
    size = "large",
    srcs = [
        "agreement.py",
        "test_small.py",
        "zoo.py",
    ],
    deps = _DEPS,
)

pytest_test(
    name = "full_size_test",
    size = "enormous",
    srcs = [
        "agreement.py",
        "test_full_size.py",
        "zoo.py",
    ],
    tags = ["manual"],
    deps = _DEPS,
)

# This downloads weights. Start it with `bazel run`, which keeps your network settings.
pytest_test(
    name = "pretrained_test",
    size = "enormous",
    srcs = [
        "agreement.py",
        "test_pretrained.py",
    ],
    tags = [
        "manual",
        "requires-network",
    ],
    deps = _DEPS,
)
