"""All Python but tests passes mypy --strict. It is one run, because reading torch's types takes most of the time."""

import os

import pytest

from tools.checks import style


def test_types(monkeypatch: pytest.MonkeyPatch) -> None:
    root = style.mirrored_tree()
    files = [
        file
        for file in style.find(root, style.PYTHON)
        if "tests" not in file.relative_to(root).parts and not file.name.startswith("test_")
    ]
    monkeypatch.delenv("PYTHONPATH")
    monkeypatch.setenv("MYPYPATH", os.pathsep.join(str(path.relative_to(root)) for path in root.glob("pkgs/*/src")))
    options = ["--strict", "--explicit-package-bases", f"--cache-dir={os.devnull}"]
    assert files
    if complaints := style.run("mypy", options, files, root):
        pytest.fail(complaints, pytrace=False)
