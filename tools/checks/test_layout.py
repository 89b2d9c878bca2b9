"""Rules of the architecture that Bazel's visibility cannot state."""

import re
from collections import Counter
from pathlib import Path

import pytest

from tools.checks import style
from tools.checks.declared_imports import imported_modules, undeclared_imports
from tools.checks.private_imports import exported_names, private_imports

ROOT = style.mirrored_tree()


def sources() -> dict[str, str]:
    return {str(file.relative_to(ROOT)): file.read_text() for file in sorted(ROOT.glob("pkgs/*/src/**/*.py"))}


def imports(path: str, text: str) -> set[str]:
    return {module for _, module in imported_modules(path, text, ())}


def package_of(path: str) -> str:
    return Path(path).parts[1]


def test_only_the_frontend_the_driver_and_applications_import_torch() -> None:
    users = {
        package_of(path)
        for path, text in sources().items()
        if any(module.split(".")[0] in ("torch", "functorch") for module in imports(path, text))
    }
    assert users == {"rules", "device", "frontend", "driver", "debugging", "llm", "validation", "cli"}


def test_private_torch_modules_stay_in_the_device_the_frontend_and_its_rules() -> None:
    private = re.compile(r"\btorch(\.\w+)*\._[A-Za-z]|from torch[\w.]* import _")
    assert {package_of(path) for path, text in sources().items() if private.search(text)} == {
        "device",
        "frontend",
        "rules",
    }


def test_only_the_cache_and_the_command_read_the_environment() -> None:
    readers = {package_of(path) for path, text in sources().items() if re.search(r"\bos\.(environ|getenv)", text)}
    assert readers == {"toolchain", "cli"}


def test_no_package_reaches_into_another() -> None:
    every = sources()
    exports = exported_names(every)
    assert {name for name in exports if "." not in name} == {path.name for path in ROOT.glob("pkgs/*/src/*")}
    assert [fault for path, text in every.items() for fault in private_imports(path, text, exports)] == []


@pytest.mark.parametrize(
    ("statement", "allowed"),
    [
        ("from togsim_a import Shown", True),
        ("from togsim_a import Hidden", False),
        ("from togsim_a.inner import Shown", False),
        ("import togsim_a.inner", False),
        ("from togsim_a import inner", False),
        ("from togsim_a.module import anything", True),
        ("from togsim_a.module import _private", False),
        ("import togsim_a as a\na.Hidden", False),
        ("import togsim_a as a\na.Shown", True),
        ("from togsim_b.inner import _private", True),
    ],
)
def test_a_package_is_used_through_its_all(statement: str, allowed: bool) -> None:
    exports = exported_names({"pkgs/a/src/togsim_a/__init__.py": "__all__ = ['Shown', 'module']"})
    assert (private_imports("pkgs/b/src/togsim_b/user.py", statement, exports) == []) == allowed


def test_no_package_is_too_large() -> None:
    lines = Counter()
    for path, text in sources().items():
        lines[package_of(path)] += text.count("\n")
    assert {package: count for package, count in lines.items() if count > 4500} == {}


def test_every_package_has_tests() -> None:
    packages = [path.parents[1] for path in ROOT.glob("pkgs/*/src/*")]
    assert [package.name for package in packages if not any(package.glob("tests/test_*.py"))] == []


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
