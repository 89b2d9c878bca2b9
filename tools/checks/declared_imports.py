"""Fails if a source imports a module that its target does not declare. imports.bzl writes the manifest it reads.

Bazel alone misses two cases: a dependency of a dependency, and anything in the conda environment.
"""

import ast
import json
import sys
from collections.abc import Collection, Iterator
from pathlib import Path


def module_name(path: str) -> str:
    return path.split("/src/")[-1].removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def imported_modules(path: str, text: str, known: Collection[str]) -> Iterator[tuple[int, str]]:
    """Each import's line and module. `from a import b` imports a.b if that is a known module, and otherwise a."""
    for node in ast.walk(ast.parse(text, path)):
        if isinstance(node, ast.Import):
            yield from ((node.lineno, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = path.split("/src/")[-1].split("/")[: -node.level] if node.level else []
            base = ".".join([*package, *filter(None, [node.module])])
            for alias in node.names:
                yield node.lineno, f"{base}.{alias.name}" if f"{base}.{alias.name}" in known else base


def undeclared_imports(path: str, text: str, declared: Collection[str], reachable: Collection[str]) -> list[str]:
    """A message for each undeclared import. `declared` has module names, and NAME.* for a whole package."""
    return [
        f"{path}:{line}: imports {module}, which no direct dependency provides; add its target to deps"
        for line, module in sorted(set(imported_modules(path, text, {*declared, *reachable})))
        if module not in declared
        and f"{module.split('.')[0]}.*" not in declared
        and module.split(".")[0] not in sys.stdlib_module_names
    ]


def main() -> int:
    manifest = json.loads(Path(sys.argv[1]).read_text())
    reachable = [module_name(path) for path in manifest["reachable"]]
    faults = [
        fault
        for path in manifest["sources"]
        for fault in undeclared_imports(path, Path(path).read_text(), manifest["declared"], reachable)
    ]
    print(*faults, sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
