"""Writes one group as a kernel."""

from attrs import frozen

from togsim_frontend.codegen.addressing import fill_for_select
from togsim_frontend.codegen.attention import attention_spaces
from togsim_frontend.codegen.contraction import contraction_spaces
from togsim_frontend.codegen.emission import Emission
from togsim_frontend.codegen.nest import nest_spaces
from togsim_frontend.codegen.planner import Arguments, Plan
from togsim_frontend.codegen.scan import scan_spaces
from togsim_frontend.codegen.sort import sort_spaces
from togsim_frontend.codegen.space import Space
from togsim_frontend.codegen.stencil import stencil_spaces
from togsim_frontend.loops.group import Group
from togsim_frontend.loops.templates import Attention, Contraction, Scan, SortingNetwork, Stencil
from togsim_frontend.program import Check
from togsim_ir.builder import build_kernel
from togsim_ir.scalars import Scalar
from togsim_ir.transfer import Tag
from togsim_target import Target


@frozen
class KernelText:
    mlir: str
    located_mlir: str
    checks: tuple[Check, ...]


def spaces_of(group: Group, arguments: Arguments, target: Target) -> list[Space]:
    group = group.rewritten({}, fill_for_select)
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


def write_kernel(plan: Plan, arguments: Arguments, target: Target, source: str) -> KernelText:
    shared = plan.pipeline.cores > 1
    with build_kernel(target, list(arguments.values()), source, scalars=shared) as builder:
        buffers, tags = {}, {}
        for staged in plan.buffers:
            parts = staged.copies * staged.pieces
            buffers[staged] = builder.buffer(staged.layout.name, staged.dtype, staged.part_elements, parts).buffer
            tags[staged] = Tag.declare(parts)
        drams = dict(zip(arguments, builder.arguments, strict=True))
        here = Emission(drams, buffers, tags, [], builder.scalars[-1] if shared else Scalar(0))
        plan.pipeline.emit(here)
        builder.tidy()
        return KernelText(builder.text(), builder.text(locations=True), tuple(here.checks))
