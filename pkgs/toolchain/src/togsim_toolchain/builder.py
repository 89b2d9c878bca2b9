"""Builds kernels, or finds them in the cache."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from togsim_graph_ir import Launch
from togsim_ir import shared_mlir_context
from togsim_passes.pipeline import Additions, LoweredKernel, lower_generated, lower_kernel
from togsim_runtime import Trace
from togsim_spike import cost_tiles
from togsim_target import Core, Error, Pipeline, Target, TileCost
from togsim_toolchain.binary import Binary, assemble, binary_of, build_binary, scalar_cycles, tile_costs
from togsim_toolchain.cache import Cache, Entry
from togsim_toolchain.traces import load_traces

# So many kernels share one MLIR context, and one run of each translation.
_BATCH = 24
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
        self._core = target.only(Core).with_largest_scratchpad
        self._pipeline = target.only(Pipeline)
        self._cache = cache
        self._binaries: dict[str, Binary] = {}
        self._scalar_cycles: dict[object, tuple[int, ...]] = {}
        self._costs: dict[str, tuple[TileCost, ...]] = {}

    def build(self, launches: Sequence[Launch], progress: Callable[[int, int], None] | None = None) -> list[Binary]:
        """The binary of each launch."""
        wanted: dict[str, Launch] = {}
        for launch in launches:
            if launch.kernel.mlir not in self._binaries:
                wanted.setdefault(launch.kernel.mlir, launch)
        for start in range(0, len(wanted), _BATCH):
            missing: list[tuple[Launch, LoweredKernel, Entry[Binary]]] = []
            with shared_mlir_context():
                for done, launch in enumerate(list(wanted.values())[start : start + _BATCH], start + 1):
                    with _blamed_on(launch):
                        found = self._with_plugins(launch) if self._target.plugins else self._without_plugins(launch)
                    if isinstance(found, Binary):
                        self._binaries[launch.kernel.mlir] = found
                    else:
                        missing.append((launch, *found))
                    if progress is not None:
                        progress(done, len(wanted))
            binaries = assemble([lowered for _, lowered, _ in missing], self._core)
            for launch, _, entry in missing:
                with _blamed_on(launch):
                    binary = next(binaries)
                self._binaries[launch.kernel.mlir] = entry.store(binary)
                self.compiled += 1
        return [self._binaries[launch.kernel.mlir] for launch in launches]

    def traces(self, binaries: Sequence[Binary]) -> list[Trace]:
        return load_traces((binary.trace_source for binary in binaries), self._cache)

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

    def _without_plugins(self, launch: Launch) -> Binary | tuple[LoweredKernel, Entry[Binary]]:
        """The binary if the cache has it, and otherwise what to assemble and where to keep it."""
        # A binary with a trace serves for values too.
        for with_trace in dict.fromkeys((True, self._with_traces)):
            entry = self._cache.entry(build_binary, launch.kernel.mlir, self._core, with_trace)
            if (binary := entry.load()) is not None:
                return binary
        try:
            return lower_generated(launch.kernel.mlir, self._core, self._with_traces), entry
        except Error:
            # Like kernels share one text, which has no source lines. This one's own text gives the error its line.
            self._lower(launch)
            raise

    def _with_plugins(self, launch: Launch) -> Binary | tuple[LoweredKernel, Entry[Binary]]:
        """A plug-in may depend on anything that Python can reach, so the passes always run. LLVM's work is kept."""
        lowered = self._lower(launch)
        entry = self._cache.entry(binary_of, lowered, self._core)
        return entry.load() or (lowered, entry)

    def _lower(self, launch: Launch) -> LoweredKernel:
        return lower_kernel(launch.kernel.located_mlir, self._target, self._with_traces, self.plugins)


@contextmanager
def _blamed_on(launch: Launch) -> Iterator[None]:
    try:
        yield
    except Error as error:
        if _HAS_A_LINE.match(str(error)):
            raise Error(f"{error} (kernel {launch.name})") from error
        raise Error(f"{launch.origin.source}: kernel {launch.name}: {error}") from error
