"""The names by which a mapping file finds a kernel. Users store them, so they must not change."""

import hashlib
import re
from collections.abc import Iterator

from togsim_graph_ir import Apply, Attention, Contraction, Group, Index, Reduce, Scan, SortingNetwork, Stencil, Window
from togsim_loops.arguments import Arguments

KEY = re.compile(r"\d+_\d+_\d+|(gemm|bmm|conv|attention|stencil|scan|sort|nest)(_\d+)*(#[0-9a-f]{8}(@[0-9a-f]{4})?)?")


def _kind(group: Group) -> str:
    match group.template:
        case Contraction() as work if len(work.windows) == 1 and work.windows[0].is_plain:
            return "bmm" if work.batches else "gemm"
        case None:
            return "nest"
    kinds = {Contraction: "conv", Attention: "attention", Stencil: "stencil", Scan: "scan", SortingNetwork: "sort"}
    return kinds[type(group.template)]


def _window(window: Window) -> tuple[int, ...]:
    return window.input_stride, window.input_extent, window.filter_size, window.stride, window.dilation, window.padding


def _details(group: Group, arguments: Arguments) -> Iterator[object]:
    """What may make two kernels of one kind and size want different tiles."""
    yield from ((each.dtype.name, each.elements) for each in arguments.values())
    yield sorted(node.primitive for node in group.nodes if isinstance(node, Apply | Reduce))
    yield sorted([factor for _, factor in node.terms] for node in group.nodes if isinstance(node, Index))
    yield len(group.reduced)
    work = group.template
    for part in (work.scoring, work.weighing) if isinstance(work, Attention) else (work,):
        if isinstance(part, Contraction | Stencil):
            yield [_window(window) for window in part.windows]
        if isinstance(part, Contraction):
            yield [(each.input_stride, each.weight_stride) for each in (*part.batches, part.n, part.k)]


def keys_of(group: Group, arguments: Arguments) -> list[str]:
    """From the most particular to the most general; the last of a GEMM or BMM is PyTorchSim's M_N_K."""
    kind, extents = _kind(group), [str(dim.extent) for dim in (group.template or group).dims]
    sized = "_".join([kind, *extents])
    digest = hashlib.sha256(repr(list(_details(group, arguments))).encode()).hexdigest()[:8]
    return [f"{sized}#{digest}", sized, *(["_".join(extents[-3:])] if kind in ("gemm", "bmm") else [])]


def in_context(key: str, arguments: Arguments, spad_bytes: int) -> str:
    """The key of just those kernels whose tensors lie as these do, and whose tiles have this much room."""
    places = [(each.on_chip, each.packable) for each in arguments.values()]
    return f"{key}@{hashlib.sha256(repr((places, spad_bytes)).encode()).hexdigest()[:4]}"
