"""Writes one group as a kernel."""

from contextlib import nullcontext

from attrs import frozen

from togsim_codegen.float8_moves import with_float8_as_bytes
from togsim_codegen.peepholes import with_peepholes
from togsim_codegen.planner import Plan
from togsim_codegen.space import Space
from togsim_codegen.templates.attention import attention_spaces
from togsim_codegen.templates.contraction import contraction_spaces
from togsim_codegen.templates.nest import nest_spaces
from togsim_codegen.templates.scan import scan_spaces
from togsim_codegen.templates.sort import sort_spaces
from togsim_codegen.templates.stencil import stencil_spaces
from togsim_graph_ir import Attention, Check, Contraction, Group, Scan, SortingNetwork, Stencil
from togsim_ir.builder import build_kernel
from togsim_ir.scalars import Scalar
from togsim_ir.transfer import Tag
from togsim_loops.arguments import Arguments
from togsim_loops.emission import Emission
from togsim_loops.shape_arguments import ShapeArguments
from togsim_target import CompilerTarget


@frozen
class KernelText:
    mlir: str
    located_mlir: str
    checks: tuple[Check, ...]
    scalars: tuple[int, ...]


def spaces_of(group: Group, arguments: Arguments, target: CompilerTarget, generic: bool) -> list[Space]:
    group = with_peepholes(with_float8_as_bytes(group), generic)
    match group.template:
        case Contraction() as work:
            return list(contraction_spaces(group, work, arguments, target))
        case Attention() as attention:
            return list(attention_spaces(group, attention, arguments, target))
        case Stencil() as stencil:
            return list(stencil_spaces(group, stencil, arguments, target))
        case Scan() as scan:
            return list(scan_spaces(group, scan, arguments, target))
        case SortingNetwork() as network:
            return list(sort_spaces(group, network, arguments, target))
        case None:
            return list(nest_spaces(group, arguments, target))


def write_kernel(
    plan: Plan, arguments: Arguments, target: CompilerTarget, source: str, generic: bool = False
) -> KernelText:
    """A `generic` kernel takes its sizes, strides and offsets as arguments, and declares its buffers with no size."""
    signature = [(each.dtype, 0 if generic else each.elements) for each in arguments.values()]
    with build_kernel(target, signature, source) as builder:
        buffers, tags = {}, {}
        for spad in plan.buffers:
            parts = spad.num_buffers * spad.num_subtiles
            buffers[spad] = builder.buffer(spad.layout.name, spad.dtype, spad.part_elements, parts).buffer
            tags[spad] = Tag.declare(parts)
        drams = dict(zip(arguments, builder.arguments, strict=True))
        shapes, checks = ShapeArguments(builder.scalar if generic else None), list[Check]()
        with builder.last_scalar() if plan.pipeline.cores > 1 else nullcontext(Scalar(0)) as core:
            plan.pipeline.emit(Emission(drams, buffers, tags, checks, shapes, core))
        builder.tidy()
        return KernelText(builder.text(), builder.text(locations=True), tuple(checks), tuple(shapes.values))
