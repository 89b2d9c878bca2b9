"""What every pass is, and the tools for rewriting that passes share."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import ClassVar

from attrs import frozen
from mlir import ir, passmanager

from togsim_ir.context import require_context, require_module
from togsim_ir.diagnostics import error_at, mlir_errors
from togsim_ir.operations import Constants, by_name, children_of, find, is_used, sharing_constants
from togsim_ir.signature import Stage, entry_of
from togsim_ir.verifier import verify
from togsim_target import Core

type OpsByName = Mapping[str, Sequence[ir.Operation]]

# Ops of these dialects have no effect, so emitting one replaces nothing.
_PURE_DIALECTS = ("arith.", "affine.", "math.", "vector.")
_LAST_PASS = {Stage.LLVM: "lower_to_llvm", Stage.EMITC: "lower_to_emitc"}


@frozen
class Precondition:
    """Something that must hold before a pass: the module has none of `ops`, or none for which `when` is true.

    `after` names the pass that removes such ops, and so has to run first. `before` names the pass that makes them, and
    so must not have run. `what` describes the ops that `when` picks, as in "with a sub_tile".
    """

    ops: tuple[str, ...]
    after: str | None = None
    before: str | None = None
    what: str = ""
    when: Callable[[ir.Operation, OpsByName], bool] = lambda op, ops: True

    def check(self, name: str, ops: OpsByName) -> None:
        """Refuses the first op that the pass of this name cannot take."""
        for op in (op for kind in self.ops for op in ops.get(kind, ()) if self.when(op, ops)):
            advice = f"; run {self.after} first" if self.after else ""
            advice += f"; run it on IR that has not been through {self.before}" if self.before else ""
            raise error_at(op, f"{name} cannot take {op.name}{' ' * bool(self.what)}{self.what}{advice}")


@frozen
class Pass(ABC):
    """A rewrite of a kernel for one target. A subclass defines `rewrite`, and documents what holds afterwards."""

    preconditions: ClassVar[Sequence[Precondition]] = ()

    target: Core

    @classmethod
    def name(cls) -> str:
        """The name of the class in snake case, which for togsim's own passes is that of the module."""
        return "".join(f"_{letter.lower()}" if letter.isupper() else letter for letter in cls.__name__).lstrip("_")

    def run(self, module: ir.Module) -> None:
        """Changes a module of the open `mlir_context` in place, and verifies it before and after."""
        verify(module, self.target)
        self.run_on_verified(module)
        verify(module, self.target)

    def run_on_verified(self, module: ir.Module, ops: OpsByName | None = None) -> OpsByName | None:
        """Like `run`, for a pipeline that does the verifying itself. It still checks the preconditions.

        If it had nothing to do, it returns the module's ops, which the next pass can be given.
        """
        if ops is None:
            require_module(module)
            stage, function = entry_of(module)
            if stage in _LAST_PASS:
                raise error_at(function, f"{self.name()} cannot run after {_LAST_PASS[stage]}, which is the last pass")
            ops = by_name(module.operation)
        for precondition in self.preconditions:
            precondition.check(self.name(), ops)
        if not self.has_work(ops):
            return ops
        with mlir_errors(module.operation):
            self.rewrite(module, ops)
        return None

    def has_work(self, ops: OpsByName) -> bool:
        """False only if `rewrite` would change nothing."""
        return True

    @abstractmethod
    def rewrite(self, module: ir.Module, ops: OpsByName) -> None:
        """Does the work, on a valid module that meets the preconditions. `ops` has its ops, for any name."""


@contextmanager
def before(op: ir.Operation) -> Iterator[None]:
    """New ops go just ahead of `op`, and take its location."""
    require_context()
    with ir.InsertionPoint(op), op.location:
        yield


def erase(op: ir.Operation) -> None:
    """Removes an op. Unlike MLIR's own `erase`, it refuses one whose result is in use, which would corrupt memory."""
    require_context()
    if is_used(op):
        raise error_at(op, f"{op.name} cannot be erased while its result is in use")
    op.erase()


def replacing(ops: Iterable[ir.Operation]) -> Iterator[ir.Operation]:
    """Yields each op while new ops go ahead of it, and then erases it, whether or not anything took its place."""
    for op in ops:
        with before(op):
            yield op
        erase(op)


def lowering(ops: Iterable[ir.Operation]) -> Iterator[ir.Operation]:
    """Like `replacing`, and the new ops of a block share their constants."""
    made = defaultdict[ir.Block, Constants](dict)
    for op in ops:
        with (position := ir.InsertionPoint(op)), op.location, sharing_constants(position.block, made[position.block]):
            yield op
        op.erase()


def replace_each(module: ir.Module, *names: str) -> Iterator[ir.Operation]:
    """Yields each op with one of these names while new ops go ahead of it, and erases those that were replaced.

    An op with a result is replaced once its last use has been redirected. Any other op is replaced if the loop's body
    emitted more than arithmetic. An op that the body only read stays as it is; to drop one, call `erase`.
    """
    require_module(module)
    return _replace_each(find(module, *names))


def _replace_each(ops: Sequence[ir.Operation]) -> Iterator[ir.Operation]:
    for op in ops:
        if not _is_alive(op):
            continue
        block = ir.InsertionPoint(op).block
        old, was_used = set(children_of(block)), is_used(op)
        # The body may leave the loop with `break` once it has replaced an op.
        try:
            with before(op):
                yield op
        finally:
            if _is_alive(op) and not is_used(op):
                new = (each for each in children_of(block) if each not in old)
                if was_used or any(not each.name.startswith(_PURE_DIALECTS) for each in new):
                    op.erase()


def _is_alive(op: ir.Operation) -> bool:
    """False once the op, or one around it, has been erased. The bindings tell that only by raising."""
    try:
        return bool(op.name)
    except RuntimeError:
        return False


def run_upstream(module: ir.Module, *passes: str) -> None:
    """Runs MLIR's own passes, and verifies nothing. Every handle to an op of the module is stale afterwards."""
    manager = passmanager.PassManager.parse(f"builtin.module({','.join(passes)})")
    manager.enable_verifier(False)
    with mlir_errors(module.operation):
        manager.run(module.operation)
