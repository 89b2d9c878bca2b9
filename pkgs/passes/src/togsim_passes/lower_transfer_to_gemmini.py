"""Lowers `togsim.transfer` to the DMA instructions."""

import struct
from collections.abc import Iterator

from attrs import define, field, frozen
from mlir import ir

from togsim_ir.diagnostics import error_at
from togsim_ir.dtypes import element_bytes
from togsim_ir.operations import emit
from togsim_ir.scalars import Scalar
from togsim_ir.trace_ops import USES
from togsim_ir.transfer import STORE_CHANNEL, TAG, TRANSFER, WAIT, Transfer, Walk
from togsim_isa_gemmini import CONFIG_DESC, MVIN, MVIN2, MVIN3, MVOUT, Descriptor, Instruction, descriptor_offset
from togsim_isa_gemmini.descriptor import RANK, SYMBOL_PREFIX, PerAxis
from togsim_passes import llvm_ops
from togsim_passes.base import OpsByName, Pass, erase, lowering
from togsim_passes.preconditions import MATMULS_LOWERED, NOT_A_SKELETON, SUB_TILES_SPLIT, TRANSFERS_PEELED
from togsim_target import Error

_BY_CHANNEL = {0: MVIN, 1: MVIN2, 2: MVIN3, STORE_CHANNEL: MVOUT}


@frozen
class LowerTransferToGemmini(Pass):
    """Afterwards each transfer is a descriptor, a CONFIG_DESC and an MVIN or MVOUT. Waits emit no instruction."""

    preconditions = (
        SUB_TILES_SPLIT,
        TRANSFERS_PEELED,
        MATMULS_LOWERED,
        NOT_A_SKELETON,
    )

    def rewrite(self, module: ir.Module, ops: OpsByName) -> None:
        descriptors = _Descriptors(module, len(ops["llvm.mlir.global"]))
        for op in lowering(ops[TRANSFER]):
            transfer = Transfer.read(op)
            dram = llvm_ops.base_address(transfer.dram) + transfer.dram_index * transfer.element_bytes
            try:
                _issue(CONFIG_DESC, descriptors.filled_in(transfer))
            except Error as error:
                raise error_at(op, f"{op.name}: {error}") from None
            _issue(_BY_CHANNEL[transfer.channel], dram, llvm_ops.address_of(transfer.place))
        for name in (WAIT, USES, TAG):
            for op in ops[name]:
                erase(op)


def _issue(instruction: Instruction, *registers: Scalar) -> None:
    sources = [f"${number}" if number < len(registers) else "x0" for number in range(2)]
    text = f".insn r {instruction.opcode:#x}, {instruction.funct3}, {instruction.funct7}, x0, {', '.join(sources)}"
    llvm_ops.assembly(text, ",".join("r" * len(registers)), [register.as_integer(64) for register in registers])


def _padded(transfer: Transfer) -> list[Walk]:
    return [Walk(1, 0, 0)] * (RANK - len(transfer.walks)) + list(transfer.walks)


def _per_axis(values: Iterator[int]) -> PerAxis:
    first, second, third, fourth = values
    return first, second, third, fourth


def _constant_fields(transfer: Transfer) -> Descriptor:
    walks, element = _padded(transfer), transfer.place.element_type
    return Descriptor(
        extents=_per_axis(walk.extent for walk in walks),
        lows=_per_axis((walk.clamp[0].known or 0) if walk.clamp else 0 for walk in walks),
        highs=_per_axis((walk.clamp[1].known or 0) if walk.clamp else walk.extent for walk in walks),
        dram_strides=_per_axis(walk.dram_stride for walk in walks),
        spad_strides=_per_axis(walk.slot_stride for walk in walks),
        element_bytes=transfer.element_bytes,
        lane_stride=transfer.lane_stride,
        lane_axis=transfer.lane_axis + RANK - len(transfer.walks),
        channel=transfer.channel,
        indirect=transfer.offsets is not None,
        masked=any(walk.clamp for walk in walks),
        accumulate=transfer.accumulate,
        as_float=transfer.accumulate and not ir.IntegerType.isinstance(element),
        as_bfloat=transfer.accumulate and ir.BF16Type.isinstance(element),
        offset_stride=transfer.offset_stride if transfer.offsets else 0,
        offset_element_bytes=element_bytes(transfer.offsets.element_type) if transfer.offsets else 0,
        shared_axes=sum(walk.shares_offsets << axis for axis, walk in enumerate(walks)),
        idle_lanes=transfer.idle_lanes,
        fill=transfer.fill,
    )


def _run_time_fields(transfer: Transfer) -> Iterator[tuple[int, ir.Value]]:
    """Each is a byte offset into the descriptor, and the value to store there."""
    for axis, walk in enumerate(_padded(transfer)):
        for name, bound in zip(("lows", "highs"), walk.clamp or (), strict=False):
            if bound.known is None:
                yield descriptor_offset(name) + 4 * axis, bound.as_integer(32)
        if walk.run_time_stride is not None:
            yield descriptor_offset("dram_strides") + 8 * axis, walk.run_time_stride.as_integer(64)
    if transfer.offsets is not None:
        yield descriptor_offset("offset_address"), llvm_ops.address_of(transfer.offsets).as_integer(64)


@define
class _Descriptors:
    """A module's descriptors. Constant ones are shared by content; the others have a global each."""

    module: ir.Module
    count: int = 0
    constant: dict[bytes, str] = field(factory=dict)

    def filled_in(self, transfer: Transfer) -> Scalar:
        """The address of a descriptor that describes this transfer until the next one is filled in."""
        image, changing = _constant_fields(transfer).pack(), list(_run_time_fields(transfer))
        if not changing and image not in self.constant:
            self.constant[image] = self._declare(image, constant=True)
        address = llvm_ops.global_address(self._declare(image, constant=False) if changing else self.constant[image])
        for offset, value in changing:
            emit("llvm.store", [value, llvm_ops.pointer_to(address + offset)])
        return address

    def _declare(self, image: bytes, constant: bool) -> str:
        symbol, words = f"{SYMBOL_PREFIX}{self.count}", [word for (word,) in struct.iter_unpack("<i", image)]
        self.count += 1
        llvm_ops.declare_words(self.module, symbol, words, constant)
        return symbol
