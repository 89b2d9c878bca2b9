"""A whole program: its buffers, and the steps that run over them in order."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property

from attrs import evolve, field, frozen

from togsim_graph_ir.group import Group
from togsim_graph_ir.launch import Launch
from togsim_graph_ir.operators import Operator
from togsim_graph_ir.origin import Origin
from togsim_graph_ir.templates import Operand
from togsim_graph_ir.view import Buffer, View

type Step = Operator | Group | Launch | Repeat
type Output = View | int | float | bool | None


@frozen(kw_only=True, eq=False)
class Graph:
    """A program, or the region that a `Repeat` runs.

    `inputs` has the buffer of each argument, or None for an argument that is no tensor. A step may write to an input.
    `outputs` has a view for each tensor that the program returns, and any other result as it is. A region has no
    outputs, and writes its results to inputs.
    """

    buffers: Mapping[str, Buffer]
    inputs: tuple[str | None, ...] = ()
    steps: tuple[Step, ...] = ()
    outputs: tuple[Output, ...] = ()
    # The bytes of each constant, or None for one that was made from a meta tensor.
    constants: Mapping[str, bytes | None] = field(factory=dict)
    # Buffers of one int64, which get a fresh random key at each call.
    seeds: tuple[str, ...] = ()
    # Buffers that nothing reads, and that must be computed for the sake of the run-time checks on the way.
    assertions: frozenset[str] = frozenset()
    # The inputs of a region that hold results of the program's earlier steps.
    carried: frozenset[str] = frozenset()
    # Whether other calls will bring other sizes, which should then get the same kernels.
    dynamic: bool = False

    @cached_property
    def given(self) -> tuple[str, ...]:
        """The buffers that have contents before the first step."""
        return (*filter(None, self.inputs), *self.constants, *self.seeds)

    @cached_property
    def live_out(self) -> frozenset[str]:
        """The buffers whose contents matter after the last step."""
        results = (output.buffer for output in self.outputs if isinstance(output, View))
        return self.assertions.union(filter(None, self.inputs), results)

    @cached_property
    def written(self) -> frozenset[str]:
        return frozenset(name for step in self.steps for name in step.writes)

    @cached_property
    def computed(self) -> frozenset[str]:
        """The buffers that the program fills itself, as against those that come from outside it."""
        return self.written | self.carried

    @cached_property
    def launches(self) -> tuple[Launch, ...]:
        """The steps that are launches, which in a compiled and unrolled graph are all of them."""
        return tuple(step for step in self.steps if isinstance(step, Launch))

    @property
    def regions(self) -> list[Graph]:
        """The regions that its own steps run, once each."""
        return list(dict.fromkeys(step.region for step in self.steps if isinstance(step, Repeat)))

    def walk(self) -> Iterator[Graph]:
        """Every region within it once, each before the graphs that run it, and then itself."""
        yield from dict.fromkeys(inner for region in self.regions for inner in region.walk())
        yield self

    def transformed(self, transform: Callable[[Graph], Graph]) -> Graph:
        """Applies a function to every region within it once, and then to the graph itself."""
        new: dict[Graph, Graph] = {}
        for graph in self.walk():
            steps = (
                evolve(step, region=new[step.region]) if isinstance(step, Repeat) else step for step in graph.steps
            )
            new[graph] = transform(evolve(graph, steps=tuple(steps)) if graph.regions else graph)
        return new[self]


@frozen
class Iteration:
    """One run of a region: where element 0 of each of its inputs lies, and the `nn.Module`s that do the work.

    An offset is negative where an iteration works on an earlier slice than the region's steps name.
    """

    arguments: tuple[Operand, ...]
    modules: tuple[str, ...] = ()


@frozen(eq=False)
class Repeat:
    """Runs a region once for each iteration, in order. The region's other buffers are new in each.

    `modules` are paths as the region's steps name them. Each iteration has its own path in place of each of these.
    """

    region: Graph
    iterations: tuple[Iteration, ...]
    modules: tuple[str, ...] = ()
    origin: Origin = field(factory=Origin)

    def bindings(self, iteration: Iteration) -> dict[str, Operand]:
        """Where each input of the region lies in an iteration."""
        return dict(zip(filter(None, self.region.inputs), iteration.arguments, strict=True))

    @cached_property
    def reads(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(argument.buffer for each in self.iterations for argument in each.arguments))

    @cached_property
    def writes(self) -> tuple[str, ...]:
        bound = (pair for iteration in self.iterations for pair in self.bindings(iteration).items())
        return tuple(dict.fromkeys(argument.buffer for name, argument in bound if name in self.region.written))
