"""Mirrors every source file of the workspace into one repository, so that a check cannot miss one.

A glob stops at each BUILD file, and a list of packages goes stale. Bazel reruns this rule when a folder's entries change.
"""

_SKIPPED = ["__pycache__", ".git", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".venv"]
_SUFFIXES = (".py", ".pyi", "py.typed", ".toml", ".cc", ".h", ".inc", ".clang-format", ".bzl", "BUILD", "WORKSPACE")
_MAX_DEPTH = 32

_BUILD = """
package(default_visibility = ["@//tools/checks:__pkg__"])

filegroup(name = "all", srcs = glob(["tree/**"]))

filegroup(name = "python", srcs = glob(["tree/**/*.py", "tree/**/*.pyi", "tree/**/py.typed", "tree/pyproject.toml"]))
"""

def _source_tree(ctx):
    folders = [(ctx.workspace_root, "tree/")]
    for _ in range(_MAX_DEPTH):
        entries = [(entry, at + entry.basename) for folder, at in folders for entry in folder.readdir(watch = "yes")]
        folders = []
        for entry, mirrored in entries:
            if entry.basename in _SKIPPED or mirrored.startswith("tree/bazel-"):
                continue
            if entry.is_dir:
                folders.append((entry, mirrored + "/"))
            elif mirrored.endswith(_SUFFIXES):
                # Under its own name a BUILD file would start a package here too.
                ctx.symlink(entry, mirrored + (".txt" if entry.basename == "BUILD" else ""))
    ctx.file("BUILD", _BUILD)

source_tree = repository_rule(implementation = _source_tree, local = True)
