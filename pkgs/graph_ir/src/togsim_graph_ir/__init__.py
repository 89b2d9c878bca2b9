"""The graph IR: a whole program as buffers, and the steps that run over them. docs/graph_ir.md describes it."""

from togsim_graph_ir.algebra import (
    after,
    apply,
    as_index,
    at_least_zero,
    bitcast,
    bounds,
    cast,
    checked,
    const,
    identity_of,
    linear,
    load,
    nonzero,
    padded,
    reduction,
    template_result,
    true,
    value_of,
)
from togsim_graph_ir.alignment import align, row_major
from togsim_graph_ir.expr import (
    Apply,
    Cast,
    Checked,
    Const,
    Dim,
    Expr,
    InBoundsMask,
    Index,
    Load,
    Reduce,
    TemplateResult,
    intern,
    postorder,
)
from togsim_graph_ir.graph import Graph, Iteration, Output, Repeat, Step
from togsim_graph_ir.group import Group, Store
from togsim_graph_ir.guards import Box, Guard, is_direct
from togsim_graph_ir.launch import Check, Kernel, KernelMapping, Launch
from togsim_graph_ir.lifetimes import Lifetime, lifetimes_of
from togsim_graph_ir.operators import AttentionOp, ConvolutionOp, ExternalOp, Operator, ScanOp, SortOp
from togsim_graph_ir.operators.contractions import matmul
from togsim_graph_ir.operators.pooling import average_pool, max_pool
from togsim_graph_ir.operators.random import random_integers, random_normal, random_uniform
from togsim_graph_ir.operators.sliding import Sliding
from togsim_graph_ir.operators.workspace import Workspace
from togsim_graph_ir.origin import Origin
from togsim_graph_ir.runs import Run, find_runs
from togsim_graph_ir.templates import (
    Attention,
    Contraction,
    ContractionDim,
    Operand,
    Scan,
    SortingNetwork,
    Stencil,
    Window,
)
from togsim_graph_ir.text.parser import parse_graph
from togsim_graph_ir.text.printer import print_graph
from togsim_graph_ir.text.syntax import is_graph_text
from togsim_graph_ir.verifier.graphs import verify_graph
from togsim_graph_ir.view import Buffer, View, fresh_name

__all__ = [
    "Apply",
    "Attention",
    "AttentionOp",
    "Box",
    "Buffer",
    "Cast",
    "Check",
    "Checked",
    "Const",
    "Contraction",
    "ContractionDim",
    "ConvolutionOp",
    "Dim",
    "Expr",
    "ExternalOp",
    "Graph",
    "Group",
    "Guard",
    "InBoundsMask",
    "Index",
    "Iteration",
    "Kernel",
    "KernelMapping",
    "Launch",
    "Lifetime",
    "Load",
    "Operand",
    "Operator",
    "Origin",
    "Output",
    "Reduce",
    "Repeat",
    "Run",
    "Scan",
    "ScanOp",
    "Sliding",
    "SortOp",
    "SortingNetwork",
    "Stencil",
    "Step",
    "Store",
    "TemplateResult",
    "View",
    "Window",
    "Workspace",
    "after",
    "align",
    "apply",
    "as_index",
    "at_least_zero",
    "average_pool",
    "bitcast",
    "bounds",
    "cast",
    "checked",
    "const",
    "find_runs",
    "fresh_name",
    "identity_of",
    "intern",
    "is_direct",
    "is_graph_text",
    "lifetimes_of",
    "linear",
    "load",
    "matmul",
    "max_pool",
    "nonzero",
    "padded",
    "parse_graph",
    "postorder",
    "print_graph",
    "random_integers",
    "random_normal",
    "random_uniform",
    "reduction",
    "row_major",
    "template_result",
    "true",
    "value_of",
    "verify_graph",
]
