"""Runs the formatters, the linters and the type checker over a tree of sources."""

import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

PYTHON = ("*.py", "*.pyi")
CPP = ("*.cc", "*.h", "*.inc")
STARLARK = ("BUILD", "BUILD.txt", "*.BUILD", "WORKSPACE", "*.bzl")

# The workspace uses Bazel's native rules, which the `native` warnings would have it load from downloaded ones.
_UNWANTED_WARNINGS = (
    *(f"native-{rule}" for rule in ("py", "cc-binary", "cc-library", "cc-test", "cc-toolchain")),
    "function-docstring-args",
    "function-docstring-return",
)
BUILDIFIER_WARNINGS = "--warnings=" + ",".join(f"-{warning}" for warning in _UNWANTED_WARNINGS)


def mirrored_tree() -> Path:
    """The root of @source_tree in a test's runfiles."""
    return Path.cwd().parent / "source_tree" / "tree"


def find(root: Path, patterns: Sequence[str]) -> list[Path]:
    """The files at or under `root` whose names match, outside hidden folders and Bazel's links."""

    def walk(path: Path) -> Iterator[Path]:
        if path.is_dir():
            for entry in sorted(path.iterdir()):
                if not entry.name.startswith((".", "bazel-")):
                    yield from walk(entry)
        elif any(path.match(pattern) for pattern in patterns):
            yield path

    return list(walk(root))


def run(program: str, options: Sequence[str], files: Sequence[Path], root: Path) -> str:
    """Runs a program of the pinned environment on the files. Returns its complaints, which are empty if it succeeds."""
    if not files:
        return ""
    names = [str(file.relative_to(root)) for file in files]
    command = [str(Path(sys.prefix, "bin", program)), *options, *names]
    result = subprocess.run(command, cwd=root, capture_output=True, text=True, check=False)
    return f"{program} failed:\n{result.stdout}{result.stderr}" if result.returncode else ""
