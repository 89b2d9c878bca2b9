"""Builds kernels, or finds them in the cache."""

import os
import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from togsim_graph_ir import Launch
from togsim_passes.pipeline import Additions, LoweredKernel, lower_kernel
from togsim_spike import cost_tiles
from togsim_target import Core, Error, Pipeline, Target, TileCost
from togsim_toolchain.binary import Binary, assemble, build_binary, scalar_cycles, tile_costs
from togsim_toolchain.cache import Cache

_HAS_A_LINE = re.compile(r"[^:\n]+:\d+: ")


class Builder:
    """Builds each distinct kernel once for a target. `compiled` counts those that the cache did not have.

    `plugins` is what the target's plug-ins add. Without `with_traces`, the binaries may serve only for values.
    """

    def __init__(self, target: Target, plugins: Additions, cache: Cache, with_traces: bool = True) -> None:
        self.compiled = 0
        self.plugins = plugins
        self._with_traces = with_traces
        self._target = target
        self._core = target.only(Core)
        self._pipeline = target.only(Pipeline)
        self._cache = cache
        self._binaries: dict[str, Binary] = {}
        self._scalar_cycles: dict[object, tuple[int, ...]] = {}
        self._costs: dict[str, tuple[TileCost, ...]] = {}

    def build(self, launches: Sequence[Launch], progress: Callable[[int, int], None] | None = None) -> list[Binary]:
        """The binary of each launch. Threads suffice, since most of the work is in LLVM's programs."""
        wanted: dict[str, Launch] = {}
        for launch in launches:
            if launch.kernel.mlir not in self._binaries:
                wanted.setdefault(launch.kernel.mlir, launch)
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            results = pool.map(self._obtain, wanted.values())
            for done, (mlir, (binary, compiled)) in enumerate(zip(wanted, results, strict=True), 1):
                self._binaries[mlir] = binary
                self.compiled += compiled
                if progress is not None:
                    progress(done, len(wanted))
        return [self._binaries[launch.kernel.mlir] for launch in launches]

    def tile_costs(self, binary: Binary) -> tuple[TileCost, ...]:
        if binary.key not in self._costs:
            added = self.plugins.instructions
            self._costs[binary.key] = (
                cost_tiles(self._pipeline, binary.executable, binary.tiles, added)
                if added
                else self._cache.call(tile_costs, binary.elf, binary.tiles, self._pipeline)
            )
        return self._costs[binary.key]

    def scalar_cycles(self, binary: Binary, launch: Launch) -> tuple[int, ...]:
        """Of the code before each event, on the launch's first core. No address changes what that code does."""
        arguments = (*[0] * len(launch.arguments), *launch.scalars, *[0] * (launch.cores > 1))
        if (key := (binary.key, arguments)) not in self._scalar_cycles:
            self._scalar_cycles[key] = self._cache.call(
                scalar_cycles, binary.elf, binary.tiles, arguments, self._pipeline
            )
        return self._scalar_cycles[key]

    def _obtain(self, launch: Launch) -> tuple[Binary, bool]:
        """The binary, and whether it had to be built."""
        try:
            return self._with_plugins(launch) if self._target.plugins else self._without_plugins(launch)
        except Error as error:
            if _HAS_A_LINE.match(str(error)):
                raise Error(f"{error} (kernel {launch.name})") from error
            raise Error(f"{launch.origin.source}: kernel {launch.name}: {error}") from error

    def _without_plugins(self, launch: Launch) -> tuple[Binary, bool]:
        # A binary with a trace serves for values too.
        for with_trace in dict.fromkeys((True, self._with_traces)):
            entry = self._cache.entry(build_binary, launch.kernel.mlir, self._core, with_trace)
            if (binary := entry.load()) is not None:
                return binary, False
        try:
            binary = build_binary(launch.kernel.mlir, self._core, self._with_traces)
        except Error:
            # Like kernels share one text, which has no source lines. This one's own text gives the error its line.
            self._lower(launch)
            raise
        return entry.store(binary), True

    def _with_plugins(self, launch: Launch) -> tuple[Binary, bool]:
        """A plug-in may depend on anything that Python can reach, so the passes always run. LLVM's work is kept."""
        lowered = self._lower(launch)
        entry = self._cache.entry(assemble, lowered, self._core)
        binary = entry.load()
        return (entry.store(assemble(lowered, self._core)), True) if binary is None else (binary, False)

    def _lower(self, launch: Launch) -> LoweredKernel:
        return lower_kernel(launch.kernel.located_mlir, self._target, self._with_traces, self.plugins)
