"""Autotunes the kernels of one program."""

import time
from collections.abc import Callable, Sequence
from functools import partial

from attrs import evolve

from togsim_codegen.search import Choice
from togsim_frontend.kernels import Job, Kernels
from togsim_graph_ir import Group
from togsim_frontend.mapping.autotune import Tuner
from togsim_graph_ir import Program

type Measure = Callable[[Program], int]


def tuned(program: Program, groups: Sequence[Group], kernels: Kernels, measure: Measure) -> Program:
    """`groups` are the work of the program's launches. `measure` gives a program's cycles on an idle chip.

    The kernels that take longest come first, in case time runs out. Each is timed alone, so the result is kept only if
    the whole program is no slower for it.
    """
    deadline = time.monotonic() + kernels.target.codegen_autotune_seconds
    by_job: dict[Job, list[Group]] = {}
    for group in groups:
        if kernels.pinned_as(job := kernels.job(group)) is None:
            by_job.setdefault(job, []).append(group)

    def time_of(group: Group, choice: Choice) -> int:
        launch = kernels.launch(0, group, (choice, "autotune"))
        return measure(
            Program({name: program.buffers[name] for name in group.buffers}, group.buffers, {}, (launch,), ())
        )

    choices: dict[Job, tuple[Choice, str]] = {}
    for job in sorted(by_job, key=lambda job: -job.heuristic.cycles * len(by_job[job])):
        tuner = Tuner(job.spaces, kernels.target, partial(time_of, by_job[job][0]), deadline)
        choices[job] = tuner.best(job.heuristic), "autotune, out of time" if tuner.out_of_time else "autotune"
    launches = (kernels.launch(number, group, choices.get(kernels.job(group))) for number, group in enumerate(groups))
    better = evolve(program, launches=tuple(launches))
    unchanged = all(choice is job.heuristic for job, (choice, _) in choices.items())
    return better if unchanged or measure(better) <= measure(program) else program
