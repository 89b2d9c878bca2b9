"""Every source file of the workspace is formatted and passes its linter. //tools:format fixes most findings."""

import pytest

from tools.checks import style

CHECKS = {
    "ruff-check": ("ruff", ["check", "--no-cache"], style.PYTHON),
    "ruff-format": ("ruff", ["format", "--diff", "--no-cache"], style.PYTHON),
    "clang-format": ("clang-format-19", ["--dry-run", "--Werror"], style.CPP),
    "buildifier": ("buildifier", ["--mode=check", "--lint=warn", style.BUILDIFIER_WARNINGS], style.STARLARK),
}


@pytest.mark.parametrize("check", CHECKS)
def test_style(check: str) -> None:
    program, options, patterns = CHECKS[check]
    root = style.mirrored_tree()
    files = style.find(root, patterns)
    assert files
    if complaints := style.run(program, options, files, root):
        pytest.fail(complaints, pytrace=False)
