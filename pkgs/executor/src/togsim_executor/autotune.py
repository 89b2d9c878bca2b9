"""Autotunes the kernels of one graph."""

import time
from collections.abc import Callable
from functools import partial

from togsim_codegen import Choice, Decision, GenerateKernels, KernelGenerator, TilingProblem
from togsim_executor.mapping_search import Tuner
from togsim_graph_ir import Graph, Group
from togsim_graph_passes.unroll_repeats import UnrollRepeats


def autotune(optimised: Graph, generator: KernelGenerator, measure: Callable[[Graph], int]) -> tuple[Graph, bool]:
    """The graph's launches, and whether the search ended in time. `measure` gives launches' cycles on an idle chip.

    The kernels that take longest come first, in case time runs out. Each is timed alone, so the result is kept only if
    the whole graph is no slower for it.
    """
    deadline = time.monotonic() + generator.target.codegen_autotune_seconds
    heuristic, graph = GenerateKernels(generator).run(optimised), UnrollRepeats().run(optimised)
    groups: dict[TilingProblem, list[Group]] = {}
    for step in graph.steps:
        if isinstance(step, Group) and not generator.is_mapped(step, graph):
            groups.setdefault(generator.problem(step, graph), []).append(step)

    def cycles_of(group: Group, choice: Choice) -> int:
        launch = generator.launch(group, graph, Decision(choice, "autotune"))
        buffers = {name: graph.buffers[name] for name in launch.reads}
        return measure(
            Graph(
                buffers=buffers,
                inputs=tuple(name for name, each in buffers.items() if not each.on_chip),
                steps=(launch,),
            )
        )

    decisions, in_time = {}, True
    for problem in sorted(groups, key=lambda problem: -problem.heuristic.cycles * len(groups[problem])):
        tuner = Tuner(
            problem.spaces, generator.target, problem.spad_bytes, partial(cycles_of, groups[problem][0]), deadline
        )
        choice = tuner.best(problem.heuristic)
        decisions[problem] = Decision(choice, "autotune, out of time" if tuner.out_of_time else "autotune")
        in_time &= not tuner.out_of_time
    tuned = GenerateKernels(generator, decisions).run(optimised)
    unchanged = all(decision.choice is problem.heuristic for problem, decision in decisions.items())
    return tuned if unchanged or measure(tuned) <= measure(heuristic) else heuristic, in_time
