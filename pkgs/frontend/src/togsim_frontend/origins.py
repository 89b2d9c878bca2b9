"""Traces graph nodes back to the user's code."""

import re
from collections.abc import Iterable
from pathlib import Path

import torch

from togsim_graph_ir import Origin
from togsim_target import Error

_FRAME = re.compile(r'File "(.+?)", line (\d+)')
_STEP = re.compile(r"'([^']*)'|([^.\[\]'(), ][^.\[\]'(),]*)")
_LIBRARIES = (str(Path(torch.__file__).parent) + "/", str(Path(__file__).parent) + "/")


def _source(node: torch.fx.Node) -> str:
    frames = _FRAME.findall(node.meta.get("stack_trace") or "")
    file, line = next(
        (frame for frame in reversed(frames) if not frame[0].startswith(_LIBRARIES)), frames[-1] if frames else ("", "")
    )
    return f"{Path(file).name}:{line}" if file else ""


def _module(node: torch.fx.Node) -> str:
    """As `named_modules` spells it. Dynamo's paths start at a variable, and may spell a step as a subscript."""
    stack = node.meta.get("nn_module_stack") or node.meta.get("fwd_nn_module_stack")
    steps = _STEP.findall(str(next(reversed(stack.values()))[0])) if stack else []
    names = [quoted or plain for quoted, plain in steps if plain != "getattr"]
    return ".".join(name for name in names[2:] if name not in ("_modules", "_orig_mod"))


def _op(node: torch.fx.Node) -> str:
    op = node.meta.get("original_aten", node.target)
    return str(getattr(getattr(op, "overloadpacket", op), "__name__", op))


def _only_renames(node: torch.fx.Node) -> bool:
    return not isinstance(node.target, torch._ops.OpOverload) or node.target.is_view or _op(node) == "_unsafe_view"


def origin_of(nodes: Iterable[torch.fx.Node]) -> Origin:
    """Views are named only where there is nothing else."""
    calls = sorted(node for node in nodes if node.op == "call_function")
    calls = [node for node in calls if not _only_renames(node)] or calls
    source, module = (next(filter(None, map(read, calls)), "") for read in (_source, _module))
    return Origin(tuple(dict.fromkeys(map(_op, calls))), source, module)


def refusal(origin: Origin, reason: str) -> Error:
    return Error(f"{origin.source or 'the model'}: {', '.join(origin.ops) or 'an op'} cannot run on the NPU: {reason}")
