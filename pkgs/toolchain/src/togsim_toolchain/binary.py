"""One kernel, built: its ELF for Spike, and its trace for the timing engine."""

import tempfile
from functools import cache, cached_property, lru_cache
from pathlib import Path

from attrs import frozen

from togsim_passes.pipeline import LoweredKernel, lower_kernel
from togsim_runtime import Trace
from togsim_spike import Executable, cost_scalar_code, cost_tiles
from togsim_target import Core, Pipeline, TileCost
from togsim_toolchain import llvm
from togsim_toolchain.keys import digest

_PAGE_BYTES = 4096


@frozen
class Binary:
    """`tiles` are the ELF's symbols for the compute tiles that the trace names by number.

    The trace's source and library are empty in a binary that was built for values alone.
    """

    llvm_ir: bytes
    elf: bytes
    trace_source: bytes
    trace_library: bytes
    tiles: tuple[str, ...]
    # What its machine code needs, or what the compiler keeps for any kernel if that is more.
    stack_bytes: int

    @cached_property
    def key(self) -> str:
        """Equal for binaries that do the same."""
        return digest((self.elf, self.trace_source))

    @cached_property
    def executable(self) -> Executable:
        return _executable(self.elf)

    @cached_property
    def trace(self) -> Trace:
        return _trace(self.trace_library)


def build_binary(mlir: str, core: Core, with_trace: bool) -> Binary:
    return assemble(lower_kernel(mlir, core, with_trace), core)


def assemble(lowered: LoweredKernel, core: Core) -> Binary:
    llvm_ir = llvm.translate_to_llvm(lowered.llvm)
    trace_source = llvm.translate_to_cpp(lowered.emitc) if lowered.emitc else b""
    code, needed_bytes = llvm.object_code(llvm_ir, core)
    stack_bytes = max(core.stack_bytes, -(-needed_bytes // _PAGE_BYTES) * _PAGE_BYTES)
    return Binary(
        stack_bytes=stack_bytes,
        llvm_ir=llvm_ir,
        elf=llvm.link(code, stack_bytes),
        trace_source=trace_source,
        trace_library=llvm.build_trace(trace_source) if lowered.emitc else b"",
        tiles=lowered.tiles,
    )


def tile_costs(elf: bytes, tiles: tuple[str, ...], pipeline: Pipeline) -> tuple[TileCost, ...]:
    return cost_tiles(pipeline, _executable(elf), tiles)


def scalar_cycles(
    elf: bytes, tiles: tuple[str, ...], arguments: tuple[int, ...], pipeline: Pipeline
) -> tuple[int, ...]:
    return cost_scalar_code(pipeline, _executable(elf), tiles, arguments)


_executable = lru_cache(maxsize=1024)(Executable)


@cache
def _trace(library: bytes) -> Trace:
    """A library stays loaded for the life of the process, so each is loaded once."""
    # The loader takes a path, and a private copy cannot change under it as a file in the cache could.
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, f"{digest(library)}.so")
        path.write_bytes(library)
        return Trace(path)
