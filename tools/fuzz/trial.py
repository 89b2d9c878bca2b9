"""Runs one program on the NPU, and judges the result."""

import traceback
from collections.abc import Callable, Iterator
from enum import StrEnum
from typing import Any

import torch
from attrs import frozen

import togsim
from togsim_debugging import Tolerance, difference
from tools.fuzz.conditioning import TOLERANCES, Value
from tools.fuzz.recipe import SCRATCHPAD, Recipe, write_program


class Verdict(StrEnum):
    PASSED = "passed"
    TOO_SMALL = "refused for want of scratchpad"
    REFUSED = "refused"
    WRONG = "wrong"
    CRASHED = "crashed"

    @property
    def is_failure(self) -> bool:
        return self not in (Verdict.PASSED, Verdict.TOO_SMALL)


@frozen
class Outcome:
    verdict: Verdict
    detail: str = ""


def attempt(recipe: Recipe, run: Callable[..., togsim.Result] = togsim.run) -> Outcome:
    program = write_program(recipe)
    names: dict[str, Any] = {}
    exec(compile(program.source, "fuzzed.py", "exec"), names)
    inputs = names["inputs"]
    originals = [tensor.clone() for tensor in inputs]
    try:
        result = run(names["model"], *inputs, target=recipe.target, mode="both")
    except togsim.Error as error:
        # The one refusal to expect: a scratchpad that was shrunk on purpose cannot hold the smallest tiles.
        expected = SCRATCHPAD in dict(recipe.settings) and SCRATCHPAD in str(error)
        return Outcome(Verdict.TOO_SMALL if expected else Verdict.REFUSED, str(error))
    except Exception:
        return Outcome(Verdict.CRASHED, traceback.format_exc(limit=-4))
    faults = [fault for pair in zip(result.outputs, program.outputs, strict=True) for fault in _differences(*pair)]
    faults += ["an input changed"] * (not all(map(torch.equal, inputs, originals)))
    faults += _broken_laws(result.report)
    return Outcome(Verdict.WRONG, "; ".join(faults)) if faults else Outcome(Verdict.PASSED)


def _differences(got: torch.Tensor, want: Value) -> Iterator[str]:
    if (tuple(got.shape), got.dtype) != (want.shape, want.dtype):
        yield f"{want.name} is {tuple(got.shape)} {got.dtype}, not {want.shape} {want.dtype}"
        return
    share = 0 if want.exact else TOLERANCES[want.dtype]
    if found := difference(got, want.tensor, Tolerance(share, share)):
        yield f"in {want.name}, {found}"


def _broken_laws(report: togsim.Report) -> Iterator[str]:
    if report.host_ops:
        yield f"{', '.join(report.host_ops)} ran on the host"
    if report.kernels and not (report.total and report.total.dram_bytes):
        yield "the run has no DRAM traffic"
    for kernel in report.kernels:
        shares = kernel.utilisation(report.target)
        if shares is None or not 0 <= shares.dram <= 1 or shares.array > 1 or shares.vector > 1:
            yield f"kernel {kernel.name} has the impossible utilisation {shares}"
