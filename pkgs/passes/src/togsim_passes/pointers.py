"""Strength reduction for a compute tile's loads and stores.

A vector access takes no offset, and an in-order core stalls on an address that was computed just before it. So accesses
that lie at constant distances share a pointer, which steps to the next one's address as soon as it has been used, and
which a loop carries from trip to trip.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from attrs import define, evolve, field, frozen
from mlir import ir

from togsim_ir.control import in_compute_tile
from togsim_ir.dtypes import element_bytes
from togsim_ir.operations import (
    body_of,
    emit,
    emit_value,
    integer_type,
    operands_of,
    owner_of,
    producer_of,
    terminator_of,
    unstubbed,
)
from togsim_ir.scalars import Scalar
from togsim_passes.linear_forms import LinearForm, LinearForms, Terms, weighted_sum
from togsim_passes.llvm_ops import base_address, i64, offset_by, pointer_to

# An addition takes a constant below this within the instruction.
_IMMEDIATE = 2048
# A tile keeps at most so many of its steps in registers, and gives a run of narrow accesses at most so many pointers.
_MOST_STEPS, _MOST_POINTERS = 6, 4
# A pointer serves one access a cycle, in which the memory units can move so many bytes for each 64 bits of a register.
_BYTES_PER_CYCLE = 32


@frozen(eq=False)
class _Stream:
    """Accesses of one block, in order, and their bytes from `start` in a buffer."""

    owner: ir.Operation
    buffer: ir.Value
    start: LinearForm
    accesses: Sequence[ir.Operation]
    distances: Sequence[int]

    def dealt(self, ways: int) -> Iterator["_Stream"]:
        for way in range(min(ways, len(self.accesses))):
            yield evolve(self, accesses=self.accesses[way::ways], distances=self.distances[way::ways])

    def at(self, distance: int) -> LinearForm:
        return LinearForm(self.start.terms, self.start.constant + distance)


@define(eq=False)
class _Loop:
    """A loop of a compute tile, and the pointers that it is to carry, by their first values and their next."""

    op: ir.Operation
    counter: ir.Value
    low: int
    step: int
    firsts: list[ir.Value] = field(factory=list)
    nexts: dict[int, ir.Value] = field(factory=dict)
    bases: dict[object, tuple[ir.Value, int]] = field(factory=dict)

    def carry(self, first: ir.Value) -> ir.Value:
        self.firsts.append(first)
        carried: ir.Value = unstubbed(body_of(self.op)).add_argument(first.type, self.op.location)
        return carried

    def hoists(self, value: ir.Value) -> bool:
        """Whether the value is there ahead of the loop. Arithmetic that can be is moved there."""
        op = producer_of(value)
        if op is None:
            return owner_of(value) != self.op
        if op.parent == self.op:
            if not (op.name.startswith("arith.") and all(map(self.hoists, operands_of(op)))):
                return False
            op.move_before(self.op)
        return True

    def is_linear(self, address: LinearForm) -> bool:
        return all(value == self.counter or self.hoists(value) for value, _ in address.terms)

    def rebuild(self) -> None:
        """An op cannot gain results, so a new loop takes the body over."""
        old, end = self.op, terminator_of(body_of(self.op))
        with ir.InsertionPoint(end), old.location:
            emit("scf.yield", [*operands_of(end), *(self.nexts[each] for each in range(len(self.firsts)))])
        end.erase()
        operands = [*operands_of(old), *self.firsts]
        with ir.InsertionPoint(old), old.location:
            new = emit("scf.for", operands, [each.type for each in operands[3:]], regions=1)
        body_of(old).append_to(new.regions[0])
        for number in range(len(old.results)):
            old.results[number].replace_all_uses_with(new.results[number])
        old.erase()


@define
class Pointers:
    """For one module."""

    _forms: LinearForms = field(factory=LinearForms)
    _loops: dict[ir.Operation, _Loop | None] = field(factory=dict)

    def each(self, accesses: Sequence[ir.Operation]) -> Iterator[tuple[ir.Operation, ir.Value]]:
        """Yields each load or store with its pointer, while new ops go ahead of it, and then erases it."""
        by_tile = defaultdict[ir.Operation, list[tuple[_Stream, list[int]]]](list)
        for stream in self._streams(accesses):
            steps = [b - a for a, b in pairwise([*stream.distances, *self._next_start(stream)])]
            by_tile[self._outside_loops(stream.owner)].append((stream, steps))
        for tile, streams in by_tile.items():
            held = _in_registers(tile, [steps for _, steps in streams]) if len(tile.regions) == 1 else {}
            for stream, steps in streams:
                yield from self._along(stream, steps, held)
        for loop in self._loops.values():
            if loop is not None and loop.firsts:
                loop.rebuild()

    def _streams(self, accesses: Sequence[ir.Operation]) -> Iterator[_Stream]:
        found = defaultdict[ir.Operation, dict[tuple[ir.Value, Terms, object], list[tuple[ir.Operation, int]]]](dict)
        sizes: dict[ir.Value, tuple[int, int]] = {}
        for op in accesses:
            operands, owner = op.operands, unstubbed(op.parent).operation
            if (buffer := operands[0]) not in sizes:
                memref = ir.MemRefType(buffer.type)
                sizes[buffer] = (size := element_bytes(memref.element_type)) * memref.shape[1], size
            address = weighted_sum(zip(map(self._forms.of, (operands[1], operands[2])), sizes[buffer], strict=True))
            # The two sides of a branch have one owner, and cannot share a pointer.
            key = buffer, address.terms, op if len(owner.regions) > 1 else op.name
            found[owner].setdefault(key, []).append((op, address.constant))
        for owner, streams in found.items():
            total = sum(map(len, streams.values()))
            for (buffer, terms, _), pairs in streams.items():
                ops, distances = zip(*pairs, strict=True)
                vector = ir.VectorType((ops[0].result if len(ops[0].results) else ops[0].operands[3]).type)
                most = _BYTES_PER_CYCLE // (vector.shape[0] * sizes[buffer][1])
                ways = min(most, _MOST_POINTERS, math.ceil(2 * most * len(ops) / total), len(set(distances)))
                yield from _Stream(owner, buffer, LinearForm(terms), ops, distances).dealt(max(1, ways))

    def _loop(self, op: ir.Operation) -> _Loop | None:
        if op not in self._loops:
            self._loops[op] = None
            if op.name == "scf.for" and in_compute_tile(op):
                low, step = (self._forms.of(op.operands[number]).constant for number in (0, 2))
                self._loops[op] = _Loop(op, body_of(op).arguments[0], low, step)
        return self._loops[op]

    def _outside_loops(self, op: ir.Operation) -> ir.Operation:
        while self._loop(op):
            op = unstubbed(op.parent).operation
        return op

    def _next_start(self, stream: _Stream) -> list[int]:
        """The distance of its first access on the next trip, if its loop can carry its pointer."""
        loop = self._loop(stream.owner)
        if loop is None or not loop.is_linear(stream.start):
            return []
        # Each address that stays the same would otherwise take a register of its own.
        factor = stream.start.factor_of(loop.counter)
        return [stream.distances[0] + factor * loop.step] if factor or len(set(stream.distances)) > 2 else []

    def _along(
        self, stream: _Stream, steps: Sequence[int], held: dict[int, ir.Value]
    ) -> Iterator[tuple[ir.Operation, ir.Value]]:
        first, loop = stream.at(stream.distances[0]), self._loop(stream.owner)
        if loop and len(steps) == len(stream.accesses):
            pointer = loop.carry(self._ahead_of(loop.op, stream.buffer, first.given(loop.counter, loop.low)))
        else:
            loop, pointer = None, self._ahead_of(stream.accesses[0], stream.buffer, first)
        for op, step in zip(stream.accesses, [*steps, 0], strict=False):
            with ir.InsertionPoint(op), op.location:
                yield op, pointer
                pointer = offset_by(pointer, held.get(step, step))
            op.erase()
        if loop:
            loop.nexts[len(loop.firsts) - 1] = pointer

    def _ahead_of(self, op: ir.Operation, buffer: ir.Value, address: LinearForm) -> ir.Value:
        """A pointer that this op can use."""
        loop = self._loop(unstubbed(op.parent).operation)
        if loop is None or not loop.is_linear(address):
            with ir.InsertionPoint(op), op.location:
                return offset_by(_computed(buffer, address), address.constant)
        if not (factor := address.factor_of(loop.counter)):
            return self._ahead_of(loop.op, buffer, address)
        if (key := (buffer, address.terms)) not in loop.bases:
            base = loop.carry(self._ahead_of(loop.op, buffer, address.given(loop.counter, loop.low)))
            with ir.InsertionPoint(terminator_of(body_of(loop.op))), loop.op.location:
                loop.nexts[len(loop.firsts) - 1] = offset_by(base, factor * loop.step)
            loop.bases[key] = base, address.constant
        base, constant = loop.bases[key]
        with ir.InsertionPoint(op), op.location:
            return offset_by(base, address.constant - constant)


def _computed(buffer: ir.Value, address: LinearForm) -> ir.Value:
    """Without the constant."""
    total = base_address(buffer)
    for value, factor in address.terms:
        total += Scalar(value) * factor
    return pointer_to(total)


def _in_registers(tile: ir.Operation, chains: Sequence[Sequence[int]]) -> dict[int, ir.Value]:
    """The commonest steps, each behind an empty instruction. LLVM would add constants up, and undo the stepping."""
    counts = Counter(step for steps in chains if sum(map(bool, steps)) > 1 for step in steps if abs(step) >= _IMMEDIATE)
    attributes = {"asm_string": "", "constraints": "=r,0"}
    if not counts:
        return {}
    with ir.InsertionPoint.at_block_begin(body_of(tile)), tile.location:
        return {
            step: emit_value("llvm.inline_asm", [i64(step)], integer_type(64), attributes)
            for step, count in counts.most_common(_MOST_STEPS)
            if count > 1
        }
