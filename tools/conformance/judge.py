"""Runs one entry of the database on the NPU, and compares it with eager PyTorch."""

import logging
import warnings
from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Any

import torch
from torch._dynamo.exc import BackendCompilerFailed
from torch.utils._pytree import tree_leaves, tree_map_only

import togsim
from tools.conformance import database
from tools.conformance.comparison import difference
from tools.conformance.database import Call, Entry
from tools.conformance.results import Outcome, Verdict

type Model = Callable[[Sequence[Call]], Any]


def _copied(calls: Sequence[Call]) -> Sequence[Call]:
    """Keeps each tensor's strides and offset."""
    copies: Sequence[Call] = tree_map_only(
        torch.Tensor, lambda x: deepcopy(x.detach()).requires_grad_(x.requires_grad), calls
    )
    return copies


def _differentiable(nest: Any) -> list[torch.Tensor]:
    return [each for each in tree_leaves(nest) if isinstance(each, torch.Tensor) and each.requires_grad]


def _gradients(model: Model, calls: Sequence[Call]) -> list[torch.Tensor]:
    """Of a sum of the results, with weights that depend on nothing but their shapes."""
    inputs, results = _differentiable(calls), _differentiable(model(calls))
    weights = [(torch.arange(each.numel()) + 1).sin().view(each.shape).to(each.dtype) for each in results]
    if not (inputs and results):
        return [torch.zeros_like(each) for each in inputs]
    return list(torch.autograd.grad(results, inputs, weights, allow_unused=True, materialize_grads=True))


def _on_the_npu(model: Model, calls: Sequence[Call], target: str, backward: bool) -> tuple[Any, Sequence[str]]:
    """The results, and the ops that were left to the host."""
    if not backward:
        result = togsim.run(model, calls, target=target, mode="functional")
        return result.outputs, result.report.host_ops
    torch.compiler.reset()
    with togsim.Simulator(target, mode="functional") as simulator:
        return _gradients(torch.compile(model, backend="togsim"), calls), simulator.report.host_ops


def _is_exact(got: Any, want: Any, eager: Model, calls: Sequence[Call]) -> bool:
    """Where PyTorch's own rounding error is above the tolerance, its result in float64 decides.

    An element is right if it is within the tolerance of that, or at least nearer to it than PyTorch's own is.
    """

    def widened(x: torch.Tensor) -> torch.Tensor:
        return x.detach().double().requires_grad_(x.requires_grad) if x.is_floating_point() else x

    try:
        exact = tree_leaves(eager(tree_map_only(torch.Tensor, widened, _copied(calls))))
    except RuntimeError:
        return False
    mine, theirs = tree_leaves(got), tree_leaves(want)
    if difference(mine, theirs, defined=False):
        return False
    return not difference(mine, [_reference(*each) for each in zip(exact, mine, theirs, strict=True)])


def _reference(exact: Any, mine: Any, theirs: Any) -> Any:
    if not isinstance(exact, torch.Tensor):
        return exact
    if not (exact.is_floating_point() and exact.layout is torch.strided):
        return exact.to(theirs.dtype)
    return torch.where((mine - exact).abs() < (theirs - exact).abs(), mine, exact.to(theirs.dtype))


def _attempt(entry: Entry, calls: Sequence[Call], target: str, backward: bool) -> Outcome:
    """All the calls as one graph. Inputs are compared too, since an op may update them."""
    function = entry.function

    def model(calls: Sequence[Call]) -> list[Any]:
        return [function(*args, **kwargs) for args, kwargs in calls]

    def eager(calls: Sequence[Call]) -> Any:
        with torch.set_grad_enabled(backward):
            return _gradients(model, calls) if backward else model(calls), calls

    mine, generator = _copied(calls), torch.get_rng_state()
    want = eager(_copied(calls))
    is_random = not torch.equal(generator, torch.get_rng_state())
    try:
        got, host_ops = _on_the_npu(model, mine, target, backward)
    except togsim.Error as error:
        # An exception inside the backend is a fault of togsim's, however politely it is reported.
        return Outcome(
            Verdict.CRASHED if isinstance(error.__cause__, BackendCompilerFailed) else Verdict.REFUSED, str(error)
        )
    except Exception as error:
        return Outcome(Verdict.CRASHED, f"{type(error).__name__}: {error}")
    if host_ops:
        return Outcome(Verdict.REFUSED, f"{', '.join(host_ops)} ran on the host")
    found = difference((got, mine), want, entry.defined, is_random)
    if found and (is_random or not _is_exact((got, mine), want, eager, calls)):
        return Outcome(Verdict.WRONG, found)
    return Outcome(Verdict.RANDOM if is_random else Verdict.PASSED)


def judge(name: str, suite: str, samples: int, target: str, large: bool) -> Outcome:
    """The worst outcome among an entry's samples."""
    torch.set_num_threads(1)
    logging.disable(logging.WARNING)
    backward = suite == database.GRADIENTS
    with warnings.catch_warnings(action="ignore"):
        entry = database.entry(name, suite, samples, large)
        if not entry.calls:
            return Outcome(
                Verdict.REFUSED, "no sample can be enlarged" if large else "the database has no sample for a CPU"
            )
        outcome = _attempt(entry, entry.calls, target, backward)
        if outcome.verdict in (Verdict.REFUSED, Verdict.RANDOM) and len(entry.calls) > 1:
            # One such sample must not hide a wrong value in another.
            return max(outcome, *(_attempt(entry, [call], target, backward) for call in entry.calls))
        return outcome
