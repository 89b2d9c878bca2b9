"""The command line's flags for debugging."""

import argparse
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from togsim_executor import Mode, Observer
from togsim_target import Error, Target


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--check",
        default="outputs",
        choices=["outputs", "kernels"],
        help="`kernels` also compares each kernel's results",
    )
    add("--sanitize", action="store_true", help="look for uninitialised reads, stray transfers and missing waits")


def inspectors_for(options: argparse.Namespace, target: Target, program: str) -> list[Observer]:
    from togsim_debugging import KernelCheck, Sanitizer

    inspectors: list[Observer] = []
    if (options.sanitize or options.check == "kernels") and not Mode(options.mode).computes_values:
        raise Error(f"--sanitize and --check kernels need values, and mode {options.mode} has none; use --mode both")
    if options.sanitize:
        inspectors.append(Sanitizer(target))
    if options.check == "kernels":
        reproducer = (options.out or Path()) / f"{options.model.stem}_wrong_kernel.py"
        settings = [word for key, value in options.set for word in ("--set", f"{key}={value}")]
        command = shlex.join(
            [
                str(reproducer),
                "--target",
                str(options.target),
                *settings,
                *["--allow-plugins"] * options.allow_plugins,
                "--check",
                "kernels",
            ]
        )
        inspectors.append(KernelCheck(options.model, reproducer, f"{program} {command}"))
    return inspectors


def summaries(inspectors: Sequence[Observer], launches: int) -> Iterator[str]:
    """A line for each, after a run in which it found nothing."""
    from togsim_debugging import KernelCheck

    for inspector in inspectors:
        if isinstance(inspector, KernelCheck):
            rest = "; the others only feed those, or draw random numbers" * (inspector.compared < launches)
            yield f"{'Kernels':<12} passed: the results of {inspector.compared:,} of {launches:,} were compared{rest}"
        else:
            yield f"{'Sanitizer':<12} passed: no uninitialised read, stray transfer or missing wait"
