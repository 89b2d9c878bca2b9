exports_files(glob(["*.md"]))

filegroup(
    name = "manual",
    srcs = glob(["*.md"]) + ["//:README.md"],
    visibility = ["//tests:__subpackages__"],
)
