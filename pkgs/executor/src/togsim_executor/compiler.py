"""Takes a graph from its imported text to its launches, through the cache."""

from collections.abc import Callable, Mapping
from functools import partial

from attrs import field, frozen

from togsim_codegen import (
    DynamicGraphState,
    GenerateKernels,
    KernelGenerator,
    Pins,
    keep_mappings,
    optimise,
    optimise_for_dynamic_shapes,
)
from togsim_executor.autotune import autotune
from togsim_executor.design import Design
from togsim_executor.memory import Allocation, Binding
from togsim_executor.mode import Mode
from togsim_executor.program import Program, planned
from togsim_executor.runner import Runner
from togsim_graph_ir import Graph, parse_graph, print_graph
from togsim_target import CompilerTarget, Target
from togsim_toolchain import Builder, Cache


@frozen
class Compiled:
    """`optimised` is the graph's text after the graph passes, and `generated` the same graph as launches.

    It is `reproducible` unless the autotuner ran out of time.
    """

    optimised: str
    generated: Graph
    reproducible: bool = True


@frozen(eq=False)
class DynamicShapes:
    """What the calls of one function with dynamic shapes share. `probe` gives its graph's text at other sizes."""

    probe: Callable[[], str | None]
    state: DynamicGraphState

    @classmethod
    def unseen(cls, probe: Callable[[], str | None]) -> "DynamicShapes":
        return cls(probe, DynamicGraphState())


def compile_graph(text: str, design: Design, builder: Builder, cache: Cache, shapes: DynamicShapes | None) -> Compiled:
    target, pins = design.target, design.pins
    if shapes is not None:
        return _compile_dynamic(text, design, builder, shapes)
    if not target.autotunes:
        return cache.call(_compile, text, target.only(CompilerTarget), pins)
    # The autotuner times its candidates, so any setting may count, and so may whatever a plug-in reads.
    entry = cache.entry(_compile_and_tune, text, target, pins, _Reuse(builder))
    if design.plugins or (compiled := entry.load()) is None:
        compiled = _compile_and_tune(text, target, pins, _Reuse(builder))
        if compiled.reproducible and not design.plugins:
            entry.store(compiled)
    return compiled


def _compile(text: str, target: CompilerTarget, pins: Mapping[str, Pins]) -> Compiled:
    generator = KernelGenerator(target, pins)
    optimised = optimise(parse_graph(text), generator)
    return Compiled(print_graph(optimised), GenerateKernels(generator).run(optimised))


@frozen
class _Reuse:
    """A builder for the same target, which only saves work and so is no part of a key."""

    builder: Builder = field(eq=False)


def _compile_and_tune(text: str, target: Target, pins: Mapping[str, Pins], reuse: _Reuse) -> Compiled:
    generator = KernelGenerator(target.only(CompilerTarget), pins)
    optimised = optimise(parse_graph(text), generator)
    return Compiled(print_graph(optimised), *autotune(optimised, generator, partial(_measure, target, reuse.builder)))


def _compile_dynamic(text: str, design: Design, builder: Builder, shapes: DynamicShapes) -> Compiled:
    """It depends on the earlier calls too, and so is not cached."""

    def probe() -> Graph | None:
        other = shapes.probe()
        return None if other is None else parse_graph(other)

    target, tunes = design.target, design.target.autotunes and shapes.state.is_new
    generator = KernelGenerator(target.only(CompilerTarget), design.pins)
    optimised = optimise_for_dynamic_shapes(parse_graph(text), generator, shapes.state, probe)
    if tunes:
        generated, _ = autotune(optimised, generator, partial(_measure, target, builder))
    else:
        generated = GenerateKernels(generator).run(optimised)
    keep_mappings(optimised, generated, generator)
    return Compiled(print_graph(optimised), generated)


def _measure(target: Target, builder: Builder, generated: Graph) -> int:
    """The cycles of some launches on an idle chip, with inputs that have no values."""
    program, runner = Program.build(planned(generated, target), builder), Runner(target, Mode.TIMING, builder)
    runner.run(program, {name: Binding(Allocation()) for name in program.addresses}, random_key=0)
    return runner.cycles or 0
