"""What every pass is, and the few tools that they share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from attrs import frozen
from mlir import ir, passmanager

from togsim_ir.operations import find, mlir_errors
from togsim_target import Target


@frozen
class Pass(ABC):
    """One idea. A pass's docstring says what holds once it has run."""

    target: Target

    @abstractmethod
    def run(self, module: ir.Module) -> None:
        """Changes the module in place. Its context must be the current one."""


@contextmanager
def before(op: ir.Operation) -> Iterator[None]:
    """New ops go just ahead of `op`, and take its source location."""
    with ir.InsertionPoint(op), op.location:
        yield


def replacing(ops: Iterable[ir.Operation]) -> Iterator[ir.Operation]:
    """Yields each op while new ops go ahead of it, and then erases it."""
    for op in ops:
        with before(op):
            yield op
        op.erase()


def replace_each(module: ir.Module, *names: str) -> Iterator[ir.Operation]:
    """The same for every op with one of these names."""
    return replacing(find(module.operation, *names))


def run_upstream(module: ir.Module, *passes: str) -> None:
    """Runs passes that come with MLIR. Every handle to an op of the module is stale afterwards."""
    with mlir_errors():
        passmanager.PassManager.parse(f"builtin.module({','.join(passes)})").run(module.operation)
