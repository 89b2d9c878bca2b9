"""One kernel, built: its ELF for Spike, and the source of its trace for the timing engine."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, lru_cache

from attrs import frozen

from togsim_passes.pipeline import LoweredKernel, lower_generated
from togsim_runtime import trace_header
from togsim_spike import Executable, cost_scalar_code, cost_tiles
from togsim_target import Core, Pipeline, TileCost
from togsim_toolchain import llvm
from togsim_toolchain.keys import digest

_PAGE_BYTES = 4096


@frozen
class Binary:
    """`tiles` are the ELF's symbols for the compute tiles that the trace names by number.

    The trace's source is empty in a binary that was built for values alone.
    """

    llvm_ir: bytes
    elf: bytes
    trace_source: bytes
    tiles: tuple[str, ...]
    # What its machine code needs, or what the compiler keeps for any kernel if that is more.
    stack_bytes: int

    @cached_property
    def key(self) -> str:
        """Equal for binaries that do the same."""
        return digest((self.elf, self.trace_source))

    @property
    def trace_file(self) -> bytes:
        """The trace as C++ that compiles alone."""
        return self.trace_source and trace_header().encode() + self.trace_source

    @cached_property
    def executable(self) -> Executable:
        return _executable(self.elf)

    @cached_property
    def skeleton(self) -> Executable:
        """Its loops and transfers, without its compute tiles."""
        return _executable(self.elf, self.tiles)


def build_binary(mlir: str, core: Core, with_trace: bool) -> Binary:
    """What the cache keeps for a kernel's text. The builder gets the same from one `assemble` for many."""
    return binary_of(lower_generated(mlir, core, with_trace), core)


def binary_of(kernel: LoweredKernel, core: Core) -> Binary:
    return next(assemble([kernel], core))


def assemble(kernels: Sequence[LoweredKernel], core: Core) -> Iterator[Binary]:
    """Each binary depends on its own kernel alone. Threads suffice, since the work is in LLVM's programs."""

    def binary(kernel: LoweredKernel, llvm_ir: bytes, trace_source: bytes) -> Binary:
        code, needed_bytes = llvm.object_code(llvm_ir, core)
        stack_bytes = max(core.stack_bytes, -(-needed_bytes // _PAGE_BYTES) * _PAGE_BYTES)
        return Binary(llvm_ir, llvm.link(code, stack_bytes), trace_source, kernel.tiles, stack_bytes)

    llvm_irs = llvm.translate_to_llvm([kernel.llvm for kernel in kernels])
    traces = iter(llvm.translate_to_cpp([kernel.emitc for kernel in kernels if kernel.emitc]))
    sources = [next(traces) if kernel.emitc else b"" for kernel in kernels]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        yield from pool.map(binary, kernels, llvm_irs, sources)


def tile_costs(elf: bytes, tiles: tuple[str, ...], pipeline: Pipeline) -> tuple[TileCost, ...]:
    return cost_tiles(pipeline, _executable(elf), tiles)


def scalar_cycles(
    elf: bytes, tiles: tuple[str, ...], arguments: tuple[int, ...], pipeline: Pipeline
) -> tuple[int, ...]:
    return cost_scalar_code(pipeline, _executable(elf), tiles, arguments)


_executable = lru_cache(maxsize=1024)(Executable)
