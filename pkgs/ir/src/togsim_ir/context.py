"""The MLIR context in which kernels are parsed, built and rewritten."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import ModuleType

from mlir import ir, passmanager

from togsim_target import Error

# For every op that they return, the bindings try to import its dialect's Python module until that succeeds once.
_DIALECTS_WITHOUT_A_MODULE = ("togsim", "emitc")

_kept: ContextVar[list[ir.Module]] = ContextVar("kept")
_shared: ContextVar[list[ir.Context]] = ContextVar("shared")


@contextmanager
def mlir_context() -> Iterator[ir.Context]:
    """Opens a context that admits the togsim ops. Handles to ops and values are valid only inside it."""
    for dialect in _DIALECTS_WITHOUT_A_MODULE:
        sys.modules.setdefault(f"mlir.dialects.{dialect}", ModuleType(dialect))
    modules: list[ir.Module] = []
    token = _kept.set(modules)
    try:
        with _context() as context, ir.Location.unknown():
            try:
                yield context
            finally:
                # Even an empty pipeline marks the handles as stale, so that a later use raises and cannot crash.
                for module in modules:
                    passmanager.PassManager().run(module.operation)
    finally:
        _kept.reset(token)


@contextmanager
def shared_mlir_context() -> Iterator[None]:
    """Within it, every `mlir_context` is the same one, since making one takes as long as a small kernel's passes."""
    token = _shared.set([])
    try:
        yield
    finally:
        _shared.reset(token)


def _context() -> ir.Context:
    if not (shared := _shared.get([])):
        shared.append(context := ir.Context())
        context.allow_unregistered_dialects = True
        context.enable_multithreading(False)
    return shared[0]


def new_module(location: ir.Location) -> ir.Module:
    """An empty module that lives until `mlir_context` closes. A handle to an op does not keep its module alive."""
    return kept(ir.Module.create(location))


def kept(module: ir.Module) -> ir.Module:
    _kept.get([]).append(module)
    return module


def require_context() -> ir.Context:
    """The open context, which must admit the togsim ops."""
    current: ir.Context | None = ir.Context.current
    if current is None or not current.allow_unregistered_dialects:
        raise Error("no MLIR context for togsim is open; do this inside `with togsim_ir.mlir_context():`")
    return current


def require_module(module: ir.Module) -> None:
    """Refuses anything but a module of the open context."""
    if not isinstance(module, ir.Module):
        raise Error(f"expected an MLIR module, not a {type(module).__name__}; togsim_ir.parse makes one from text")
    if module.context is not require_context():
        raise Error("the module belongs to another MLIR context; use it inside the `mlir_context()` that made it")
