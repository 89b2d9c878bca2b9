"""Traces graph nodes back to the user's code."""

import re
from collections.abc import Iterable
from pathlib import Path

import torch

from togsim_frontend.loops.group import Origin
from togsim_target import Error

_FRAME = re.compile(r'File "(.+?)", line (\d+)')
_LIBRARIES = (str(Path(torch.__file__).parent) + "/", str(Path(__file__).parent) + "/")


def _source(node: torch.fx.Node) -> str:
    frames = _FRAME.findall(node.meta.get("stack_trace") or "")
    file, line = next(
        (frame for frame in reversed(frames) if not frame[0].startswith(_LIBRARIES)), frames[-1] if frames else ("", "")
    )
    return f"{Path(file).name}:{line}" if file else ""


def _op(node: torch.fx.Node) -> str:
    op = node.meta.get("original_aten", node.target)
    return str(getattr(getattr(op, "overloadpacket", op), "__name__", op))


def _only_renames(node: torch.fx.Node) -> bool:
    return not isinstance(node.target, torch._ops.OpOverload) or node.target.is_view or _op(node) == "_unsafe_view"


def origin_of(nodes: Iterable[torch.fx.Node]) -> Origin:
    """Views are named only where there is nothing else."""
    calls = sorted(node for node in nodes if node.op == "call_function")
    calls = [node for node in calls if not _only_renames(node)] or calls
    return Origin(tuple(dict.fromkeys(map(_op, calls))), next(filter(None, map(_source, calls)), ""))


def refusal(origin: Origin, reason: str) -> Error:
    return Error(f"{origin.source or 'the model'}: {', '.join(origin.ops) or 'an op'} cannot run on the NPU: {reason}")
