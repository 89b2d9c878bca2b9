"""Operators on whole tensors, and the groups that each becomes.

Matmuls, pooling and random numbers become the same groups on any chip, so the frontend writes those at once. The
operators here depend on the target, and stay in the graph until the pass `expand_operators`.
"""

from abc import ABC, abstractmethod
from typing import Literal

from attrs import field, frozen

from togsim_graph_ir.group import Group
from togsim_graph_ir.operators.attention import attention
from togsim_graph_ir.operators.contractions import convolution, routed_matmul
from togsim_graph_ir.operators.scans import scan
from togsim_graph_ir.operators.sliding import Sliding
from togsim_graph_ir.operators.sorting import sort
from togsim_graph_ir.operators.transposed import transposed_convolution
from togsim_graph_ir.operators.weight_gradient import weight_gradient
from togsim_graph_ir.operators.workspace import Workspace
from togsim_graph_ir.origin import Origin
from togsim_graph_ir.view import View
from togsim_target import Error


@frozen(kw_only=True)
class Operator(ABC):
    """A step that computes `results` from `operands`."""

    results: tuple[View, ...]
    operands: tuple[View, ...]
    origin: Origin = field(factory=Origin)

    @property
    def reads(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(view.buffer for view in self.operands))

    @property
    def writes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(view.buffer for view in self.results))

    @abstractmethod
    def expand(self, workspace: Workspace) -> list[Group]:
        """The groups that compute it on the workspace's target."""


@frozen(kw_only=True)
class ConvolutionOp(Operator):
    """Takes an input, weights and perhaps a bias, laid out as PyTorch has them, with any number of spatial axes."""

    sliding: Sliding
    groups: int = 1
    transposed: bool = False

    def expand(self, workspace: Workspace) -> list[Group]:
        build = transposed_convolution if self.transposed else convolution
        return build(self.sliding, self.groups, workspace, *self.results, *self.operands)


@frozen(kw_only=True)
class WeightGradientOp(Operator):
    """Takes a convolution's input and the gradient of its output. Gives the gradient of its weights."""

    sliding: Sliding
    groups: int = 1

    def expand(self, workspace: Workspace) -> list[Group]:
        return weight_gradient(self.sliding, self.groups, workspace, *self.results, *self.operands)


@frozen(kw_only=True)
class RoutedMatmulOp(Operator):
    """Takes tiles of rows, the weights of each group, a `Routing`'s table, and the slot of each row of its result."""

    def expand(self, workspace: Workspace) -> list[Group]:
        return routed_matmul(workspace, *self.results, *self.operands)


@frozen(kw_only=True)
class AttentionOp(Operator):
    """Takes queries, keys, values and perhaps a mask. Gives the output, and the log of each query's softmax sum."""

    scale: float
    causal: bool = False

    def expand(self, workspace: Workspace) -> list[Group]:
        return attention(self.scale, self.causal, workspace, *self.results, *self.operands)


@frozen(kw_only=True)
class ScanOp(Operator):
    """Gives the running result of `kind` along the middle one of its operand's three axes."""

    kind: Literal["add", "mul", "maximum", "minimum", "logaddexp"]

    def expand(self, workspace: Workspace) -> list[Group]:
        return scan(self.kind, workspace, *self.results, *self.operands)


@frozen(kw_only=True)
class SortOp(Operator):
    """Sorts stably along the middle one of its operand's three axes. Gives the keys and their original indices."""

    descending: bool = False

    def expand(self, workspace: Workspace) -> list[Group]:
        return sort(self.descending, workspace, *self.results, *self.operands)


@frozen(kw_only=True)
class ExternalOp(Operator):
    """A hand-written kernel. Its argument number `outputs[i]` is `results[i]`, and `operands` are the others in order.

    Whoever knows the kernel by its `name` compiles it for the target, and puts a launch in this step's place.
    """

    name: str
    outputs: tuple[int, ...]

    @property
    def arguments(self) -> list[View]:
        results, operands = dict(zip(self.outputs, self.results, strict=True)), iter(self.operands)
        return [results.get(place) or next(operands) for place in range(len(self.results) + len(self.operands))]

    @property
    def reads(self) -> tuple[str, ...]:
        """A kernel may read its outputs too, or write just a part of them."""
        return tuple(dict.fromkeys(view.buffer for view in self.arguments))

    def expand(self, workspace: Workspace) -> list[Group]:
        raise Error(f"{self.origin.source}: the hand-written kernel {self.name} has not been linked into this graph")
