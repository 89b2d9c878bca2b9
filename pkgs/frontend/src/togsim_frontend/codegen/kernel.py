"""Writes one group as a kernel."""

from attrs import frozen

from togsim_frontend.codegen.addressing import fill_for_select
from togsim_frontend.codegen.attention import plan_attention
from togsim_frontend.codegen.contraction import plan_contraction
from togsim_frontend.codegen.emission import Emission
from togsim_frontend.codegen.nest import plan_nest
from togsim_frontend.codegen.planner import Arguments, Plan
from togsim_frontend.codegen.scan import plan_scan
from togsim_frontend.codegen.search import Choice
from togsim_frontend.codegen.sort import plan_sort
from togsim_frontend.codegen.stencil import plan_stencil
from togsim_frontend.loops.group import Group
from togsim_frontend.loops.templates import Attention, Contraction, Scan, SortingNetwork, Stencil
from togsim_frontend.program import Check
from togsim_ir.builder import build_kernel
from togsim_ir.transfer import Tag
from togsim_target import Target


@frozen
class KernelText:
    mlir: str
    located_mlir: str
    checks: tuple[Check, ...]


def _choose(group: Group, arguments: Arguments, target: Target) -> Choice:
    match group.template:
        case Contraction() as work:
            return plan_contraction(group, work, arguments, target)
        case Attention() as attention:
            return plan_attention(group, attention, arguments, target)
        case Stencil() as stencil:
            return plan_stencil(group, stencil, arguments, target)
        case Scan() as scan:
            return plan_scan(group, scan, arguments, target)
        case SortingNetwork() as network:
            return plan_sort(group, network, arguments, target)
        case None:
            return plan_nest(group, arguments, target)


def plan_kernel(group: Group, arguments: Arguments, target: Target) -> Choice:
    return _choose(group.rewritten({}, fill_for_select), arguments, target)


def write_kernel(plan: Plan, arguments: Arguments, target: Target, source: str) -> KernelText:
    with build_kernel(target, list(arguments.values()), source) as builder:
        buffers, tags = {}, {}
        for staged in plan.buffers:
            parts = staged.copies * staged.pieces
            buffers[staged] = builder.buffer(staged.layout.name, staged.dtype, staged.part_elements, parts).buffer
            tags[staged] = Tag.declare(parts)
        here = Emission(dict(zip(arguments, builder.arguments, strict=True)), buffers, tags, [])
        plan.pipeline.emit(here)
        builder.tidy()
        return KernelText(builder.text(), builder.text(locations=True), tuple(here.checks))
