"""One timeline on one design: compiles graphs, runs them, and reports on all that has run."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from typing import get_args
from weakref import WeakKeyDictionary

from togsim_energy import InstructionCost, Prices
from togsim_executor.compiler import ClassEnds, Compiled, compile_graph
from togsim_executor.design import Design
from togsim_executor.host_memory import require_memory_for
from togsim_executor.memory import Bindings
from togsim_executor.mode import Mode
from togsim_executor.observer import Observer
from togsim_executor.program import Program, is_hand_written, planned
from togsim_executor.residents import Residents
from togsim_executor.runner import Runner
from togsim_report import Kernel, Report, busiest_links, network_notes
from togsim_target import Error, Optimization, Target, fp32_provenance, provenance_of
from togsim_toolchain import Builder, Cache, digest, load_plugins

# For each graph, the latest program, and a digest of all that it was made from.
type Programs = dict[tuple[object, ...], tuple[str, Compiled, Program]]

_LINES_NAMED = 3


class Simulation:
    """`load` makes a program of a graph, and `runner` runs it.

    The caller lists the host's work in `host_ops`, and the lines at which the host reads values in `host_reads`.
    Simulations that are given the same `programs` share them, where their designs compile alike.
    """

    def __init__(
        self,
        design: Design,
        mode: Mode,
        observer: Observer | None = None,
        fast_handlers: bool = True,
        programs: Programs | None = None,
    ) -> None:
        target = design.target
        self.cache = Cache.from_environment()
        self.host_ops: list[str] = []
        self.host_reads: dict[str, None] = {}
        self._design = design
        self._unpacked: WeakKeyDictionary[Program, Callable[[], Program]] = WeakKeyDictionary()
        self._mode = mode
        # A plug-in or the autotuner may read any setting.
        self._programs = None if design.plugins or target.autotunes else programs
        self._observer = observer or Observer()
        with_traces = mode is not Mode.FUNCTIONAL or target.autotunes
        self._builder = Builder(target, load_plugins(design.plugins), self.cache, with_traces)
        self.runner = Runner(target, mode, self._builder, self._observer, fast_handlers)
        self.residents = Residents(target, self.runner.addresses.mark_resident)

    def load(self, imported: str, size_classes: Iterable[ClassEnds] = ()) -> Program:
        """Compiles a graph's text, and builds its kernels."""
        program = self._load(imported, self._design, list(size_classes))
        if any(launch.packed for launch in program.graph.launches):
            self._unpacked[program] = cache(partial(self._load, imported, self._design.without("weight_packing"), []))
        return program

    def suited(self, program: Program, bindings: Bindings) -> Program:
        """The program for one call. Weights that the NPU has written cannot have been packed before the run."""
        if program in self._unpacked:
            packed = (bindings[name] for launch in program.graph.launches for name in launch.packed)
            if any(each.allocation in self.runner.updated for each in packed):
                return self._unpacked[program]()
        return program

    def _load(self, imported: str, design: Design, classes: Sequence[ClassEnds]) -> Program:
        with self.runner.stopwatch.phase("compile"):
            compiled, program = self._build(imported, design, classes)
            # The stack is known only from the machine code. Tiles that leave it too little room are chosen again.
            while overflow := program.overflow(self._design.target):
                launch, extra_bytes = overflow
                if (smaller := design.with_less_scratchpad(extra_bytes)) is None or is_hand_written(launch):
                    raise Error(
                        f"{launch.origin.source}: kernel {launch.name} spills registers, and its tiles leave no room "
                        f"for {extra_bytes:,} more bytes of stack. Use smaller tiles, or raise "
                        "vpu_spad_size_kb_per_lane."
                    )
                compiled, program = self._build(imported, design := smaller, classes)
            self._observer.loaded(imported, compiled.optimised, program)
        return program

    def _build(self, imported: str, design: Design, size_classes: Sequence[ClassEnds]) -> tuple[Compiled, Program]:
        if self._programs is None:
            return self._build_anew(imported, design, size_classes)
        target, graph = design.target, (imported, *size_classes)
        key = digest((target.for_compiler, design.pins, target.dram_capacity_bytes, self._mode))
        if graph not in self._programs or self._programs[graph][0] != key:
            self._programs[graph] = key, *self._build_anew(imported, design, size_classes)
        return self._programs[graph][1:]

    def _build_anew(self, imported: str, design: Design, size_classes: Iterable[ClassEnds]) -> tuple[Compiled, Program]:
        compiled = compile_graph(imported, design, self._builder, self.cache, size_classes)
        graph = planned(compiled.generated, design.target)
        if self._mode.computes_values:
            require_memory_for(graph)
        return compiled, Program.build(graph, self._builder, partial(self._observer.progress, "Building kernels"))

    def synchronize(self) -> None:
        if self.runner.timeline.has_work:
            self.residents.require_matches()
        self.runner.timeline.synchronize()

    def report(self) -> Report:
        self.synchronize()
        kernels = tuple(self.runner.kernels)
        copied = sum(kernel.reused_from is not None for kernel in kernels)
        reuse = f"{copied:,} kernels were not simulated: they take the cycles of their like in earlier layers"
        costs = [
            InstructionCost(each.name, each.energy_pj, each.area_mm2) for each in self._builder.plugins.instructions
        ]
        prices = Prices.of(self._design.target, self._design.energy_entries, costs)
        return Report(
            target=self._design.target,
            mode=self._mode.value,
            cycles=self.runner.cycles,
            kernels=kernels,
            kernels_compiled=self._builder.compiled,
            host_seconds=self.runner.stopwatch.read(),
            host_ops=tuple(dict.fromkeys(self.host_ops)),
            requests=tuple(self.runner.timeline.requests),
            links=busiest_links(kernels, self._design.target, self.runner.cycles),
            peak_dram_bytes=self.runner.occupancy.peak_bytes,
            notes=(*_notes(kernels, list(self.host_reads), self._design.target), *self.runner.occupancy.notes),
            provenance=(
                *provenance_of(self._design.target),
                fp32_provenance(self._design.target),
                *prices.provenance(self._design.target),
            ),
            prices=prices,
            reused=(reuse,) if copied else (),
        )


def _listed(lines: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(lines))
    return ", ".join(distinct[:_LINES_NAMED]) + ", ..." * (len(distinct) > _LINES_NAMED)


def _notes(kernels: Sequence[Kernel], host_reads: Sequence[str], target: Target) -> Iterator[str]:
    """A sentence for each thing that this run had to assume."""
    yield from (*target.file_notes, *network_notes(target))
    if not kernels:
        yield (
            "Nothing ran on the NPU. Only ops on the npu device and functions compiled with backend='togsim' do, and "
            "views cost nothing."
        )
    if off := [name for name in get_args(Optimization) if name not in target.codegen_compiler_optimization]:
        yield f"These optimisations are off, since codegen_compiler_optimization leaves them out: {', '.join(off)}."
    if seeded := [kernel.source for kernel in kernels if kernel.seeded_indices]:
        yield (
            f"The indices of {len(seeded):,} kernel{'s' * (len(seeded) > 1)} ({_listed(seeded)}) had no values, so "
            "they were drawn uniformly at random."
        )
    yield from dict.fromkeys(note for kernel in kernels for note in kernel.notes)
    if host_reads:
        yield (
            f"The host read tensors' values ({_listed(host_reads)}). The round trip, and whatever it computed or "
            "decided from them, is taken to cost no cycles."
        )
