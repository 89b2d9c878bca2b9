"""Traces graph nodes back to the user's code."""

import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import torch

from togsim_graph_ir import Origin
from togsim_target import Error

_FRAME = re.compile(r'File "(.+?)", line (\d+)')
_STEP = re.compile(r"""\[(['"]?)(.*?)\1\]|([^.\[]+)""")
_LIBRARIES = (str(Path(torch.__file__).parent) + "/", str(Path(__file__).parent) + "/")


# The key of a node's origin in its `meta`, in a graph that was rebuilt from a record and so has no stack traces.
ORIGIN = "togsim_origin"
HOST_OPS_HINT = (
    "--allow-host-ops, or allow_host_ops=True, runs it on the host for no cycles and lists it in the report."
)


class NoLoweringError(Error):
    """An op that the NPU cannot run, and that the host could."""


@lru_cache(maxsize=4096)
def _source(stack_trace: str) -> str:
    frames = _FRAME.findall(stack_trace)
    file, line = next(
        (frame for frame in reversed(frames) if not frame[0].startswith(_LIBRARIES)), frames[-1] if frames else ("", "")
    )
    return f"{Path(file).name}:{line}" if file else ""


def _module(node: torch.fx.Node) -> str:
    stack = node.meta.get("nn_module_stack") or node.meta.get("fwd_nn_module_stack")
    return module_path(str(next(reversed(stack.values()))[0])) if stack else ""


def module_path(source: str) -> str:
    """As `named_modules` spells it. Dynamo's paths start at a variable, and may spell a step as a subscript."""
    return ".".join(name for name in _steps(source)[2:] if name not in ("_modules", "_orig_mod"))


def _steps(path: str) -> list[str]:
    """Dynamo quotes some steps and not others, and does not always escape their quotes."""
    path = re.sub(r""", (['"].*?['"])\)""", r"[\1]", path.replace("getattr(", "")) if "getattr(" in path else path
    return [quoted or plain for _, quoted, plain in _STEP.findall(path)]


def _op(node: torch.fx.Node) -> str:
    op = node.meta.get("original_aten") or node.target
    return str(getattr(getattr(op, "overloadpacket", op), "__name__", op))


def node_origin(node: torch.fx.Node) -> Origin:
    origin: Origin | None = node.meta.get(ORIGIN)
    return origin or Origin((_op(node),), _source(node.meta.get("stack_trace") or ""), _module(node))


def _only_renames(node: torch.fx.Node) -> bool:
    if not isinstance(node.target, torch._ops.OpOverload):
        return True
    return node.target.is_view or node_origin(node).ops == ("_unsafe_view",)


def origin_of(nodes: Iterable[torch.fx.Node]) -> Origin:
    """Views are named only where there is nothing else."""
    calls = sorted(node for node in nodes if node.op == "call_function")
    return sum(map(node_origin, [node for node in calls if not _only_renames(node)] or calls), Origin())


def refusal(origin: Origin, reason: str) -> NoLoweringError:
    ops = ", ".join(origin.ops) or "an op"
    return NoLoweringError(f"{origin.source or 'the model'}: {ops} cannot run on the NPU: {reason}")
