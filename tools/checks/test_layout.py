"""Rules of the architecture that Bazel's visibility cannot state."""

import re
from pathlib import Path

import pytest

from tools.checks import style
from tools.checks.declared_imports import imported_modules, undeclared_imports

ROOT = style.mirrored_tree()


def sources() -> dict[str, str]:
    return {str(file.relative_to(ROOT)): file.read_text() for file in sorted(ROOT.glob("pkgs/*/src/**/*.py"))}


def imports(path: str, text: str) -> set[str]:
    return {module for _, module in imported_modules(path, text, ())}


def test_only_the_frontend_and_the_driver_import_torch() -> None:
    users = {
        Path(path).parts[1]
        for path, text in sources().items()
        if any(module.split(".")[0] in ("torch", "functorch") for module in imports(path, text))
    }
    assert users == {"frontend", "driver"}


def test_private_torch_modules_stay_in_one_subpackage() -> None:
    private = re.compile(r"\btorch(\.\w+)*\._[A-Za-z]|from torch[\w.]* import _")
    assert [path for path, text in sources().items() if "/torch_private/" not in path and private.search(text)] == []


def test_only_the_driver_reads_the_environment() -> None:
    readers = {Path(path).parts[1] for path, text in sources().items() if re.search(r"\bos\.(environ|getenv)", text)}
    assert readers == {"driver"}


def test_every_package_is_marked_as_typed() -> None:
    packages = list(ROOT.glob("pkgs/*/src/*"))
    assert packages
    assert [package.name for package in packages if not (package / "py.typed").exists()] == []


def test_python_targets_come_from_the_macros_that_check_imports() -> None:
    native = re.compile(r"\bpy_(library|binary|test)\(")
    assert [str(file) for file in style.find(ROOT, ["BUILD.txt"]) if native.search(file.read_text())] == []


@pytest.mark.parametrize(
    ("statement", "missing"),
    [
        ("import os.path, numpy.linalg", None),
        ("from passes import first, NAME", None),
        ("from .first import run", None),
        ("import torch", "torch"),
        ("def late():\n    from sympy import Symbol", "sympy"),
        ("from passes import second", "passes.second"),
        ("from . import second", "passes.second"),
        ("from passes.second import run", "passes.second"),
    ],
)
def test_an_import_needs_a_direct_dependency(statement: str, missing: str | None) -> None:
    declared = ["numpy.*", "passes", "passes.first"]
    faults = undeclared_imports("pkgs/p/src/passes/third.py", statement, declared, ["passes.second"])
    assert [fault.split()[2].rstrip(",") for fault in faults] == ([missing] if missing else [])
