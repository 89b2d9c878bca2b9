"""The Python state that a call can reach, so that a trial call can be undone."""

import random
import sys
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from types import CellType, CodeType, FunctionType, MemberDescriptorType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np
import torch

_MOST_OBJECTS = 500_000
_SCALARS = (type(None), bool, int, float, complex, str, bytes)


class State:
    """A snapshot of all that `root` refers to: containers, attributes, closures, and the globals of the user's code.

    It is not `repeatable` if it holds what cannot be put back, such as an iterator or a memoised function.
    """

    def __init__(self, root: object) -> None:
        self.modules: list[torch.nn.Module] = []
        self.tensors: list[torch.Tensor] = []
        self.repeatable = True
        self._saved: list[tuple[Callable[[], list[Any]], Callable[[list[Any]], object], list[Any]]] = []
        self._generators = random.getstate(), np.random.get_state()
        self._namespaces: set[int] = set()
        seen, pending = {}, [root]
        while pending and self.repeatable:
            value = pending.pop()
            if type(value) not in _SCALARS and id(value) not in seen:
                seen[id(value)] = value
                pending += self._visit(value)
                self.repeatable &= len(seen) < _MOST_OBJECTS

    def changed(self) -> bool:
        drawn = random.getstate() != self._generators[0] or str(np.random.get_state()) != str(self._generators[1])
        return drawn or any(not _same(read(), saved) for read, _, saved in self._saved)

    def restore(self) -> None:
        random.setstate(self._generators[0])
        np.random.set_state(self._generators[1])
        for read, write, saved in self._saved:
            if not _same(read(), saved):
                write(saved)

    def _save(self, read: Callable[[], list[Any]], write: Callable[[list[Any]], object]) -> list[Any]:
        self._saved.append((read, write, read()))
        return self._saved[-1][2]

    def _visit(self, value: Any) -> list[Any]:
        """Saves an object's contents, and returns what it refers to."""
        if isinstance(value, torch.Tensor):
            self.tensors.append(value)
            return []
        if isinstance(value, ModuleType):
            return []
        if isinstance(value, FunctionType):
            return [value.__closure__, value.__defaults__, value.__kwdefaults__, *self._globals_of(value)]
        if isinstance(value, MethodType):
            return [value.__self__, value.__func__]
        if isinstance(value, staticmethod | classmethod | property):
            return [value.fget if isinstance(value, property) else value.__func__]
        if isinstance(value, partial):
            return [value.func, value.args, value.keywords]
        if isinstance(value, CellType):
            return self._attribute(value, "cell_contents")
        if isinstance(value, type):
            if _is_library(getattr(sys.modules.get(value.__module__), "__file__", None), value.__module__):
                return []
            return [*value.__bases__, *self._save(lambda: _flat(vars(value)), partial(_set_attributes, value))]
        if isinstance(value, torch.nn.Module):
            self.modules.append(value)
        if isinstance(value, Iterator | np.random.Generator | np.random.RandomState | random.Random):
            self.repeatable = False
        self.repeatable &= not hasattr(type(value), "cache_clear")
        return self._contents(value) + self._attributes(value)

    def _contents(self, value: Any) -> list[Any]:
        if isinstance(value, dict):
            return self._save(lambda: _flat(value), partial(_set_items, value))
        if isinstance(value, list | set | deque):
            return self._save(lambda: list(value), partial(_refill, value))
        return list(value) if isinstance(value, tuple | frozenset) else []

    def _attributes(self, value: Any) -> list[Any]:
        kind: Any = type(value)
        if kind is not SimpleNamespace and kind.__module__.partition(".")[0] in sys.stdlib_module_names:
            return []
        slots = [found for name in _slots(kind) for found in self._attribute(value, name)]
        return [kind, *slots, *([vars(value)] if kind.__dictoffset__ else [])]

    def _attribute(self, owner: object, name: str) -> list[Any]:
        def read() -> list[Any]:
            try:
                return [object.__getattribute__(owner, name)]
            except (AttributeError, ValueError):
                return []

        return self._save(read, lambda old: object.__setattr__(owner, name, *old) if old else delattr(owner, name))

    def _globals_of(self, function: FunctionType) -> list[Any]:
        """The globals that the user's function mentions, in its own module and in the user's modules that it names."""
        if _is_library(function.__code__.co_filename, function.__module__):
            return []
        names, found, namespaces = sorted(_names_in(function.__code__)), [], [function.__globals__]
        for namespace in namespaces:
            if id(namespace) not in self._namespaces:
                self._namespaces.add(id(namespace))
                self._contents(namespace)
            for value in (namespace[name] for name in names if name in namespace):
                if not isinstance(value, ModuleType):
                    found.append(value)
                elif not _is_library(getattr(value, "__file__", None), value.__name__):
                    namespaces += [] if any(vars(value) is known for known in namespaces) else [vars(value)]
        return found


@cache
def _is_library(file: str | None, module: str | None) -> bool:
    if file is None:
        return module != "__main__"
    return "site-packages" in file or file.startswith((f"{sys.base_prefix}/lib", "<frozen"))


@cache
def _slots(kind: type) -> list[str]:
    bases = [base for base in kind.__mro__ if "__slots__" in vars(base)]
    return [name for base in bases for name, slot in vars(base).items() if isinstance(slot, MemberDescriptorType)]


def _names_in(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names_in(inner) for inner in code.co_consts if isinstance(inner, CodeType)))


def _same(now: list[Any], before: list[Any]) -> bool:
    return len(now) == len(before) and all(
        a is b or (type(a) is type(b) and type(a) in _SCALARS and a == b) for a, b in zip(now, before, strict=True)
    )


def _flat(mapping: Mapping[Any, Any]) -> list[Any]:
    return [part for item in mapping.items() for part in item]


def _set_items(mapping: dict[Any, Any], flat: list[Any]) -> None:
    items = dict(zip(flat[::2], flat[1::2], strict=True))
    for key in [key for key in mapping if key not in items]:
        del mapping[key]
    for key, value in items.items():
        mapping[key] = value


def _set_attributes(owner: type, flat: list[Any]) -> None:
    items = dict(zip(flat[::2], flat[1::2], strict=True))
    for name in [name for name in vars(owner) if name not in items]:
        delattr(owner, name)
    for name, value in items.items():
        if vars(owner).get(name, owner) is not value:
            setattr(owner, name, value)


def _refill(container: list[Any] | set[Any] | deque[Any], contents: list[Any]) -> None:
    container.clear()
    (container.update if isinstance(container, set) else container.extend)(contents)
