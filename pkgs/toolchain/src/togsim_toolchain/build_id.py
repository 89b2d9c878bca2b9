"""Identifies the code behind a cached result, so that an edit or an upgrade of togsim retires the result."""

import re
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from togsim_toolchain.keys import digest

_IMPORT = re.compile(rb"^\s*(?:from|import) (togsim\w*)", re.MULTILINE)


@cache
def build_id(package: str) -> str:
    """A digest of a package, of every togsim package that it imports, and of the environment's versions."""
    found, waiting = dict[str, str](), [package]
    while waiting:
        if (name := waiting.pop()) not in found:
            found[name], imported = _read(name)
            waiting += imported
    environment = sorted(record.stem for record in Path(sys.prefix, "conda-meta").glob("*.json"))
    return digest((sorted(found.items()), [record for record in environment if _makes_code(record)]))


def _makes_code(record: str) -> bool:
    """The workers of a cluster must agree on these packages, and need agree on no other."""
    return any(tool in record for tool in ("mlir", "llvm", "lld", "clang", "pytorch", "sympy", "numpy"))


@cache
def _read(package: str) -> tuple[str, list[str]]:
    """The digest of a package's modules, headers and libraries, and the togsim packages that it imports."""
    spec = find_spec(package)
    assert spec is not None and spec.origin is not None, f"{package} is not importable"
    origin = Path(spec.origin)
    paths = sorted(origin.parent.rglob("*")) if spec.submodule_search_locations else [origin]
    files = {
        str(path.relative_to(origin.parent)): path.read_bytes() for path in paths if path.suffix in (".py", ".h", ".so")
    }
    sources = (contents for name, contents in files.items() if name.endswith(".py"))
    return digest(files), [name.decode() for source in sources for name in _IMPORT.findall(source)]
