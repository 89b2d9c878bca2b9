load("//tools:defs.bzl", "gtest_test", "native_library", "py_package", "pytest_files")

py_package(
    name = "spike_harness",
    data = ["src/togsim_spike/libtogsim_spike.so"],
    deps = [
        "//pkgs/isa_gemmini",
        "//pkgs/target",
        "//third_party:attrs",
        "//third_party:elftools",
        "//third_party:numpy",
    ],
)

COPTS = [
    "-O3",
    "-fvisibility=hidden",
    # Results must not depend on the host: a multiply and an add fuse only where the source says so.
    "-ffp-contract=off",
    # Nothing reads errno or the host's float flags, and loops that keep them do not vectorise.
    "-fno-math-errno",
    "-fno-trapping-math",
    # Registers are bytes seen at every width, and their arithmetic wraps.
    "-fno-strict-aliasing",
    "-fwrapv",
    # A loop's ragged end is rare, and a second vector loop for it doubles the build time.
    "--param=vect-epilogues-nomask=0",
]

# Spike has the old std::string ABI and gtest the new, so only headers that include Spike's may mention a string.
cc_library(
    name = "core",
    srcs = glob(
        ["cc/*.cc"],
        exclude = [
            "cc/*test*",
            "cc/api.cc",
        ],
    ),
    hdrs = glob(
        ["cc/*.h"],
        exclude = ["cc/*test*"],
    ),
    copts = COPTS,
    implementation_deps = ["//third_party:spike"],
    linkstatic = True,
    deps = ["//pkgs/isa_gemmini:cc"],
)

native_library(
    name = "src/togsim_spike/libtogsim_spike.so",
    srcs = ["cc/api.cc"],
    copts = COPTS,
    deps = [
        ":core",
        "//third_party:spike",
    ],
)

cc_library(
    name = "testing",
    testonly = True,
    srcs = ["cc/test_oracle.cc"],
    hdrs = [
        "cc/test_oracle.h",
        "cc/testing.h",
    ],
    implementation_deps = ["//third_party:spike"],
    linkstatic = True,
    deps = [":core"],
)

[gtest_test(
    name = source.removeprefix("cc/").removesuffix(".cc"),
    srcs = [source],
    deps = [
        ":core",
        ":testing",
    ],
) for source in glob(["cc/*_test.cc"])]

pytest_files(
    name = "tests",
    srcs = glob(["tests/test_*.py"]),
    helpers = ["tests/assembly.py"],
    deps = [
        ":spike_harness",
        "//pkgs/isa_gemmini",
        "//pkgs/target",
        "//third_party:llvm",
        "//third_party:numpy",
    ],
)
