"""Layers with a state of fixed size: Mamba, linear attention and short convolutions.

transformers runs them as a prefill without a cache, and calls a function for each convolution or scan. Ours take the
place of those, and give each group of sequences its own state.
"""

import inspect
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from types import FunctionType
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers.activations import ACT2FN

from togsim_llm import scans
from togsim_llm.groups import Group, join, override, split
from togsim_serving import Step

# Under the root of a query's or a key's norm, as in transformers.
_EPSILON = 1e-6


class RecurrentState:
    """Of one convolution or scan, with a tensor for each group. `entry` is one sequence's, once that is known."""

    def __init__(self, is_scan: bool) -> None:
        self.is_scan = is_scan
        self.entry: Tensor | None = None
        self.groups: list[Group] = []
        self.tensors: list[Tensor] = []

    def allocate(self, step: Step) -> None:
        assert self.entry is not None
        self.groups = [Group(sequences) for sequences in step.groups]
        self.tensors = [self.entry.new_zeros(group.count, *self.entry.shape) for group in self.groups]

    def saved(self) -> list[Sequence[Tensor]]:
        return [(sequence,) for tensor in self.tensors for sequence in tensor]

    def restore(self, saved: Iterator[Sequence[Tensor]]) -> None:
        for (sequence,), (earlier,) in zip(self.saved(), saved, strict=False):
            sequence.copy_(earlier)

    def advance(self, scan: Callable[..., tuple[Tensor, Tensor]], *rows: Tensor) -> Tensor:
        if self.entry is None:
            outputs, state = scan(None, *rows)
            self.entry = state[0]
            return outputs
        parts, results = [split(row, self.groups) for row in rows], []
        for number, (group, tensor) in enumerate(zip(self.groups, self.tensors, strict=True)):
            outputs, state = scan(None if group.is_fresh else tensor, *(part[number] for part in parts))
            tensor.copy_(state)
            results.append(outputs)
        return join(results, rows[0].shape[1])


class _Kernels:
    """Named and called as transformers' functions are. `states` are the running layer's, in their order of use."""

    def __init__(self) -> None:
        self.states: list[RecurrentState] | None = None
        self.used = 0

    def _next(self, is_scan: bool) -> RecurrentState:
        assert self.states is not None
        if self.used == len(self.states):
            self.states.append(RecurrentState(is_scan))
        self.used += 1
        return self.states[self.used - 1]

    def causal_conv1d_fn(
        self, x: Tensor, weight: Tensor, bias: Tensor | None = None, activation: str | None = None, **_: object
    ) -> Tensor:
        def scan(state: Tensor | None, x: Tensor) -> tuple[Tensor, Tensor]:
            outputs, state = scans.convolution(state, x, weight)
            outputs = outputs if bias is None else outputs + bias
            if activation is not None:
                outputs = functional.silu(outputs) if activation == "silu" else ACT2FN[activation](outputs)
            return outputs.to(x.dtype), state

        return self._next(is_scan=False).advance(scan, x.mT).mT

    def mamba_selective_scan(self, x: Tensor, dt: Tensor, a: Tensor, b: Tensor, c: Tensor, **given: Any) -> Tensor:
        x, dt = x.mT, _time_steps(dt.mT, given["delta_bias"], given["delta_softplus"])
        outputs = self._next(is_scan=True).advance(lambda *each: scans.mamba(*each, a=a), x, dt, b.mT, c.mT)  # type: ignore[misc]
        return (torch.addcmul(outputs, x, given["D"]) * functional.silu(given["z"].mT)).mT

    def mamba2_chunk_scan(self, x: Tensor, dt: Tensor, a: Tensor, b: Tensor, c: Tensor, **given: Any) -> Tensor:
        def scan(state: Tensor | None, x: Tensor, dt: Tensor, b: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
            dt = _time_steps(dt, given["dt_bias"], given["dt_softplus"])
            # As in transformers, a decode step has no limits.
            if "dt_limit" in given and (state is None or x.shape[1] > 1):
                dt = dt.clamp(*given["dt_limit"])
            outputs, state = scans.mamba2(state, x, dt, b, c, a, given["chunk_size"])
            return (outputs + x * given["D"][:, None]).to(x.dtype), state

        return self._next(is_scan=True).advance(scan, x, dt, b, c)

    def torch_chunk_gated_delta_rule(
        self, query: Tensor, key: Tensor, value: Tensor, g: Tensor, beta: Tensor, **given: Any
    ) -> tuple[Tensor, None]:
        if given.get("use_qk_l2norm_in_kernel"):
            query, key = (x * (x.float().square().sum(-1, True) + _EPSILON).rsqrt() for x in (query, key))
        rows = (query * query.shape[-1] ** -0.5).to(value.dtype), key.to(value.dtype), value, g.float(), beta
        return self._next(is_scan=True).advance(scans.delta_rule, *rows).to(value.dtype), None


_FUNCTIONS = [name for name in vars(_Kernels) if not name.startswith("_")]


def _time_steps(dt: Tensor, bias: Tensor | None, softplus: bool) -> Tensor:
    dt = dt.float() if bias is None else dt.float() + bias
    return functional.softplus(dt) if softplus else dt


def take_over_mixers(model: nn.Module) -> list[Any]:
    """The modules that call one of the functions. Each has its `states` once it has run."""
    mixers = []
    for module in model.modules():
        forward = inspect.unwrap(type(module).forward)
        if isinstance(forward, FunctionType) and set(forward.__code__.co_names).intersection(_FUNCTIONS):
            override(module, _calling_our_kernels(forward))
            vars(module)["states"] = []
            mixers.append(module)
    return mixers


@cache
def _calling_our_kernels(original: FunctionType) -> type:
    kernels = _Kernels()
    # With a name, Dynamo would look the functions up in the module of that name.
    names = {name: value for name, value in original.__globals__.items() if name != "__name__"}
    names |= {name: getattr(kernels, name) for name in _FUNCTIONS}
    rebound = FunctionType(original.__code__, names, None, original.__defaults__, original.__closure__)

    class Mixer:
        def forward(self: Any, *arguments: Any, **keywords: Any) -> Any:
            kernels.states, kernels.used = self.states, 0
            result = rebound(self, *arguments, **keywords)
            kernels.states, kernels.used = None, 0
            return result

    return Mixer


def set_scan_dtype(states: Sequence[RecurrentState], dtype: torch.dtype) -> None:
    for state in states:
        if state.is_scan and state.entry is not None:
            state.entry = state.entry.to(dtype)
