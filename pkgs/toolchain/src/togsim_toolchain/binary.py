"""Builds kernels, or finds them in the cache."""

import json
import os
import re
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path

from attrs import astuple, frozen

from togsim import toolchain
from togsim.cache import Cache, digest
from togsim.fingerprint import code_fingerprint, cost_fingerprint
from togsim.plugins import load_plugins
from togsim_graph_ir import Launch
from togsim_passes.pipeline import LoweredKernel, lower_kernel
from togsim_runtime import Trace
from togsim_spike import Executable, cost_tiles
from togsim_target import ArrayPort, ArrayTraffic, Error, Target, TileCost

_HAS_A_LINE = re.compile(r"[^:\n]+:\d+: ")


@frozen
class Binary:
    """One kernel, built. `tiles` are the ELF's symbols for the compute tiles that the trace names by number.

    The trace's source and library are empty if its builder makes no traces.
    """

    key: str
    llvm_ir: bytes
    elf: bytes
    trace_source: bytes
    trace_library: bytes
    tiles: tuple[str, ...]

    @cached_property
    def executable(self) -> Executable:
        return Executable(self.elf)

    @cached_property
    def trace(self) -> Trace:
        # The loader takes a path. A private copy cannot change under it, as a file in the shared cache could.
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, f"{self.key}.so")
            path.write_bytes(self.trace_library)
            return Trace(path)


class Builder:
    """Makes each distinct kernel once for a target. `compiled` counts those that the cache did not have."""

    def __init__(self, target: Target, cache: Cache, traces: bool = True) -> None:
        self.compiled = 0
        self.plugins = load_plugins(target)
        self._traces = traces
        self._target = target
        self._cache = cache
        self._binaries: dict[str, Binary] = {}
        self._costs: dict[str, tuple[TileCost, ...]] = {}

    def build(self, launches: Sequence[Launch], progress: Callable[[int, int], None]) -> list[Binary]:
        """The binary of each launch. Threads suffice, since most of the work is in LLVM's programs."""
        wanted = {launch.mlir: launch for launch in reversed(launches) if launch.mlir not in self._binaries}
        fingerprint = code_fingerprint(self._target)
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            results = pool.map(lambda launch: self._obtain(launch, fingerprint), wanted.values())
            for done, (mlir, (binary, compiled)) in enumerate(zip(wanted, results, strict=True), 1):
                self._binaries[mlir] = binary
                self.compiled += compiled
                progress(done, len(wanted))
        return [self._binaries[launch.mlir] for launch in launches]

    def tile_costs(self, binary: Binary) -> tuple[TileCost, ...]:
        if binary.key not in self._costs:
            key = digest(binary.key, cost_fingerprint(self._target, self.plugins.instructions))
            entry = self._cache.load(key)
            if entry is None:
                costs = cost_tiles(self._target, binary.executable, binary.tiles, self.plugins.instructions)
                entry = {"costs": json.dumps([astuple(cost) for cost in costs]).encode()}
                self._cache.store(key, entry)
            self._costs[binary.key] = tuple(
                TileCost(cycles, tuple(ArrayTraffic(ArrayPort(port), *rest) for port, *rest in traffic))
                for cycles, traffic in json.loads(entry["costs"])
            )
        return self._costs[binary.key]

    def _obtain(self, launch: Launch, fingerprint: str) -> tuple[Binary, bool]:
        try:
            # A plug-in may depend on anything that Python can reach, so the key is what it made, and not its source.
            lowered = self._lower(launch) if self._target.plugins else None
            key = digest(astuple(lowered) if lowered else launch.mlir, fingerprint)
            entry = cached = self._cache.load(key)
            if entry is None or (self._traces and not entry["trace_library"]):
                entry, cached = _compile(lowered or self._lower(launch), self._target, self._traces), None
        except Error as error:
            if _HAS_A_LINE.match(str(error)):
                raise Error(f"{error} (kernel {launch.name})") from error
            raise Error(f"{launch.source}: kernel {launch.name}: {error}") from error
        if cached is None:
            self._cache.store(key, entry)
        tiles = tuple(json.loads(entry.pop("tiles")))
        return Binary(key=key, tiles=tiles, **entry), cached is None

    def _lower(self, launch: Launch) -> LoweredKernel:
        return lower_kernel(launch.located_mlir, self._target, self._traces, self.plugins)


def _compile(lowered: LoweredKernel, target: Target, traces: bool) -> dict[str, bytes]:
    llvm_ir = toolchain.translate_to_llvm(lowered.llvm)
    trace_source = toolchain.translate_to_cpp(lowered.emitc) if traces else b""
    return {
        "llvm_ir": llvm_ir,
        "elf": toolchain.link(toolchain.generate_code(llvm_ir, target, "obj"), lowered.stack_bytes),
        "trace_source": trace_source,
        "trace_library": toolchain.build_trace(trace_source) if traces else b"",
        "tiles": json.dumps(lowered.tiles).encode(),
    }
