exports_files(glob(["*.md"]))

filegroup(
    name = "manual",
    srcs = glob(["*.md"]) + [
        "//:CHANGELOG.md",
        "//:README.md",
    ],
    visibility = ["//tests:__subpackages__"],
)
