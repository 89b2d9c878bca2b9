"""Takes a graph from its imported text to its launches, through the cache."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial

from attrs import field, frozen

from togsim_codegen import (
    GenerateKernels,
    KernelGenerator,
    Pins,
    SizeClass,
    estimated_cycles,
    optimise,
    plan_size_class,
)
from togsim_executor.autotune import autotune
from togsim_executor.design import Design
from togsim_executor.memory import Allocation, Binding
from togsim_executor.mode import Mode
from togsim_executor.program import Program, planned
from togsim_executor.runner import Runner
from togsim_graph_ir import Graph, parse_graph, print_graph
from togsim_target import CompilerTarget, Error, Target
from togsim_toolchain import Builder, Cache

# The text of a graph with dynamic shapes at the bottom and at the top of a class of sizes.
type ClassEnds = tuple[str, str]

# A class's kernels serve a call unless they are estimated to take this many times the cycles of static ones.
_MOST_SLOWDOWN = 1.4
# A static estimate counts as at least this, so that the smallest calls share kernels.
_LEAST_CYCLES = 50_000


@frozen
class Compiled:
    """`optimised` is the graph's text after the graph passes, and `generated` the same graph as launches."""

    optimised: str
    generated: Graph


@frozen
class _Reuse:
    """A builder for the same target, which only saves work and so is no part of a key."""

    builder: Builder = field(eq=False)


def compile_graph(text: str, design: Design, builder: Builder, cache: Cache, classes: Iterable[ClassEnds]) -> Compiled:
    """A graph with dynamic shapes gets the kernels of the first of its size `classes` that are fast enough for it."""
    target, pins = design.target.for_compiler, design.pins
    for ends in classes:
        try:
            size_class = cache.call(_plan_class, ends, target)
        except Error:
            # The graph may be ill-formed at other sizes than the call's.
            continue
        if cache.call(_slowdown, text, size_class, target) <= _MOST_SLOWDOWN:
            if target.autotunes:
                size_class = _tuned(_tune_class, (size_class, ends[1]), design, builder, cache)
            return cache.call(_compile, text, target, pins, size_class)
    if target.autotunes:
        return _tuned(_compile_and_tune, text, design, builder, cache)
    return cache.call(_compile, text, target, pins, None)


def _plan_class(ends: ClassEnds, target: CompilerTarget) -> SizeClass:
    return plan_size_class(parse_graph(ends[0]), parse_graph(ends[1]), KernelGenerator(target))


def _slowdown(text: str, size_class: SizeClass, target: CompilerTarget) -> float:
    generic, static = KernelGenerator(target), KernelGenerator(target)
    cycles = estimated_cycles(size_class.optimise(parse_graph(text), generic), generic)
    return cycles / max(_LEAST_CYCLES, estimated_cycles(optimise(parse_graph(text), static), static))


def _compile(text: str, target: CompilerTarget, pins: Mapping[str, Pins], size_class: SizeClass | None) -> Compiled:
    generator = KernelGenerator(target, pins)
    optimised = (size_class.optimise if size_class else optimise)(parse_graph(text), generator)
    return Compiled(print_graph(optimised), GenerateKernels(generator).run(optimised))


def _tuned[S, T](
    tune: Callable[[S, Target, Mapping[str, Pins], _Reuse], tuple[T, bool]],
    subject: S,
    design: Design,
    builder: Builder,
    cache: Cache,
) -> T:
    """The autotuner times its candidates, so any setting may count. `tune` also says whether it ended in time.

    A result that depends on the host's speed, or on whatever a plug-in reads, is not kept.
    """
    arguments = subject, design.target, design.pins, _Reuse(builder)
    entry = cache.entry(tune, *arguments)
    if design.plugins or (result := entry.load()) is None:
        result = tune(*arguments)
        if result[1] and not design.plugins:
            entry.store(result)
    return result[0]


def _compile_and_tune(text: str, target: Target, pins: Mapping[str, Pins], reuse: _Reuse) -> tuple[Compiled, bool]:
    generator = KernelGenerator(target.for_compiler, pins)
    optimised = optimise(parse_graph(text), generator)
    generated, in_time = autotune(optimised, generator, partial(_measure, target, reuse.builder))
    return Compiled(print_graph(optimised), generated), in_time


def _tune_class(
    subject: tuple[SizeClass, str], target: Target, pins: Mapping[str, Pins], reuse: _Reuse
) -> tuple[SizeClass, bool]:
    """Tunes the class's mappings on the graph at its top."""
    (size_class, top), generator = subject, KernelGenerator(target.for_compiler, pins)
    optimised = size_class.optimise(parse_graph(top), generator)
    generated, in_time = autotune(optimised, generator, partial(_measure, target, reuse.builder))
    return size_class.mapped_as(optimised, generated), in_time


def _measure(target: Target, builder: Builder, generated: Graph) -> int:
    """The cycles of some launches on an idle chip, with inputs that have no values."""
    program, runner = Program.build(planned(generated, target), builder), Runner(target, Mode.TIMING, builder)
    runner.run(program, {name: Binding(Allocation()) for name in program.addresses}, random_key=0)
    return runner.cycles or 0
