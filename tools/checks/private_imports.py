"""Finds where one package uses what another does not export.

A package exports the names in its `__all__`. One of them may be a module, whose public names are then exported too.
"""

import ast
from collections.abc import Collection, Iterator, Mapping

from tools.checks.declared_imports import module_name


def exported_names(sources: Mapping[str, str]) -> set[str]:
    """The packages that have an `__all__`, and the full name of each of its entries."""
    names = set()
    for path, text in sources.items():
        if path.endswith("/__init__.py") and "." not in (package := module_name(path)):
            for node in ast.parse(text, path).body:
                if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__all__":
                    names |= {package, *(f"{package}.{name}" for name in ast.literal_eval(node.value))}
    return names


def _used_names(tree: ast.AST) -> Iterator[tuple[int, str]]:
    modules: dict[str, str] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            modules |= {alias.asname or alias.name: alias.name for alias in node.names}
            yield from ((node.lineno, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ((node.lineno, f"{node.module}.{alias.name}") for alias in node.names)
        elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id in modules:
            yield node.lineno, f"{modules[node.value.id]}.{node.attr}"


def private_imports(path: str, text: str, exported: Collection[str]) -> list[str]:
    """A message for each use of another togsim package's private name."""
    own, faults = module_name(path).split(".")[0], []
    for line, name in _used_names(ast.parse(text, path)):
        package, *rest = name.split(".")
        is_public = ".".join([package, *rest[:1]]) in exported and not any(part.startswith("_") for part in rest)
        if package.startswith("togsim") and package != own and not is_public:
            faults.append(f"{path}:{line}: {name} is private to {package}; use a name from its __all__")
    return faults
