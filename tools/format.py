"""Formats the given files and folders, or else the whole workspace, and applies the linters' safe fixes."""

import os
import sys
from pathlib import Path

from tools.checks import style
from tools.invocation import enter_user_directory

_FIXERS = (
    ("ruff", ["check", "--fix-only", "--no-cache"], style.PYTHON),
    ("ruff", ["format", "--no-cache"], style.PYTHON),
    ("clang-format-19", ["-i"], style.CPP),
    ("buildifier", ["--lint=fix", style.BUILDIFIER_WARNINGS], style.STARLARK),
)


def main() -> str | None:
    enter_user_directory()
    root = Path(os.environ["BUILD_WORKSPACE_DIRECTORY"]).resolve()
    paths = [Path(argument).resolve() for argument in sys.argv[1:]] or [root]
    for path in paths:
        if not path.exists() or not path.is_relative_to(root):
            return f"{path} is no file or folder of the workspace"
    complaints = [
        style.run(program, options, [file for path in paths for file in style.find(path, patterns)], root)
        for program, options, patterns in _FIXERS
    ]
    return "".join(complaints) or None


if __name__ == "__main__":
    sys.exit(main())
