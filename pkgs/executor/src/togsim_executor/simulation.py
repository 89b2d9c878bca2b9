"""One timeline on one design: compiles graphs, runs them, and reports on all that has run."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from togsim_executor.compiler import ClassEnds, compile_graph
from togsim_executor.design import Design
from togsim_executor.host_memory import require_memory_for
from togsim_executor.mode import Mode
from togsim_executor.observer import Observer
from togsim_executor.program import Program, planned
from togsim_executor.residents import Residents
from togsim_executor.runner import Runner
from togsim_report import Kernel, Report
from togsim_toolchain import Builder, Cache, load_plugins


class Simulation:
    """`load` makes a program of a graph, and `runner` runs it. The caller lists the host's work in `host_ops`."""

    def __init__(
        self, design: Design, mode: Mode, observer: Observer | None = None, fast_handlers: bool = True
    ) -> None:
        target = design.target
        self.cache = Cache.from_environment()
        self.host_ops: list[str] = []
        self._design = design
        self._mode = mode
        self._observer = observer or Observer()
        with_traces = mode is not Mode.FUNCTIONAL or target.autotunes
        self._builder = Builder(target, load_plugins(design.plugins), self.cache, with_traces)
        self.runner = Runner(target, mode, self._builder, self._observer, fast_handlers)
        self.residents = Residents(target, self.runner.addresses.mark_resident)

    def load(self, imported: str, size_classes: Iterable[ClassEnds] = ()) -> Program:
        """Compiles a graph's text, and builds its kernels."""
        with self.runner.stopwatch.phase("compile"):
            compiled = compile_graph(imported, self._design, self._builder, self.cache, size_classes)
            graph = planned(compiled.generated, self._design.target)
            if self._mode.computes_values:
                require_memory_for(graph)
            program = Program.build(graph, self._builder, partial(self._observer.progress, "Building kernels"))
            self._observer.loaded(imported, compiled.optimised, program)
        return program

    def synchronize(self) -> None:
        if self.runner.timeline.has_work:
            self.residents.require_matches()
        self.runner.timeline.synchronize()

    def report(self) -> Report:
        self.synchronize()
        kernels = tuple(self.runner.kernels)
        copied = sum(kernel.reused_from is not None for kernel in kernels)
        reuse = f"{copied:,} kernels were not simulated: they take the cycles of their like in earlier layers"
        return Report(
            target=self._design.target,
            mode=self._mode.value,
            cycles=self.runner.cycles,
            kernels=kernels,
            kernels_compiled=self._builder.compiled,
            host_seconds=self.runner.stopwatch.read(),
            host_ops=tuple(dict.fromkeys(self.host_ops)),
            requests=tuple(self.runner.timeline.requests),
            notes=tuple(_notes(kernels)),
            reused=(reuse,) if copied else (),
        )


def _notes(kernels: Sequence[Kernel]) -> Iterator[str]:
    """A sentence for each thing that this run had to assume."""
    if seeded := [kernel for kernel in kernels if kernel.seeded_indices]:
        sources = list(dict.fromkeys(kernel.source for kernel in seeded))
        yield (
            f"The indices of {len(seeded):,} kernel{'s' * (len(seeded) > 1)} ({', '.join(sources[:3])}"
            f"{', ...' * (len(sources) > 3)}) had no values, so they were drawn uniformly at random."
        )
