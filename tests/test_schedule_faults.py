"""The simulators hold a schedule to account: a wrong plan shows, and the engine times the bytes that Spike moved."""

from collections.abc import Callable

import pytest
import torch
from attrs import evolve
from support import normal, tensors_in
from torch import nn

import togsim
from togsim_executor import simulation
from togsim_executor.program import Program, planned
from togsim_graph_ir import Graph, verify_graph
from tools.fuzz.recipe import random_recipe
from tools.fuzz.trial import Verdict, attempt

TARGET = togsim.load_target("small8", {"dram_type": "simple", "dram_latency": 300})
INPUTS = normal(64, 32), *(normal(32, 32, seed=seed) / 6 for seed in range(3))


def branches(x, a, b, c):
    return (x @ a).T @ (x @ b) @ c


def run_with(fault: Callable[[Graph], Graph], monkeypatch, mode: str, verify: bool = False) -> togsim.Result:
    def faulty(generated: Graph, target: togsim.Target) -> Graph:
        sound = planned(generated, target)
        verify_graph(sound)
        if verify:
            verify_graph(fault(sound))
        return fault(sound)

    monkeypatch.setattr(simulation, "planned", faulty)
    return togsim.run(branches, *INPUTS, target=TARGET, mode=mode)


def overlapped(graph: Graph) -> Graph:
    (first,), (second,) = (launch.writes for launch in graph.launches[:2])
    assert graph.buffers[first].on_chip and graph.buffers[second].on_chip
    moved = evolve(graph.buffers[second], address=graph.buffers[first].address)
    return evolve(graph, buffers={**graph.buffers, second: moved})


def under_the_tiles(graph: Graph) -> Graph:
    (name,) = graph.launches[0].writes
    moved = evolve(graph.buffers[name], address=TARGET.spad_bytes - graph.buffers[name].size_bytes)
    return evolve(graph, buffers={**graph.buffers, name: moved})


def without_last_wait(graph: Graph) -> Graph:
    last = [launch for launch in graph.launches if launch.awaits][-1]
    steps = (evolve(step, awaits=step.awaits[:-1]) if step is last else step for step in graph.steps)
    return evolve(graph, steps=tuple(steps))


def is_right(result: togsim.Result) -> bool:
    return torch.allclose(result.outputs, branches(*INPUTS), rtol=1e-3, atol=1e-3)


def test_the_sound_plan_is_right(monkeypatch) -> None:
    result = run_with(lambda graph: graph, monkeypatch, "both")
    assert is_right(result) and tensors_in("prefetched", result.report)


@pytest.mark.parametrize("fault", [overlapped, under_the_tiles, without_last_wait])
def test_a_planted_fault_gives_a_wrong_value(fault, monkeypatch) -> None:
    assert not is_right(run_with(fault, monkeypatch, "functional"))


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (overlapped, "overlaps .* in the scratchpad while both are live"),
        (without_last_wait, "missing wait: .* is used before a launch awaits it"),
    ],
)
def test_the_verifier_refuses_a_planted_fault(fault, message: str, monkeypatch) -> None:
    with pytest.raises(togsim.Error, match=message):
        run_with(fault, monkeypatch, "compile", verify=True)


def test_the_engine_refuses_a_dropped_wait(monkeypatch) -> None:
    with pytest.raises(togsim.Error, match=r"missing wait: .* while a prefetch may still be filling it"):
        run_with(without_last_wait, monkeypatch, "timing")


NETWORKS = [seed for seed in range(60) if len(random_recipe(seed).moves) > 8][:4]


@pytest.mark.parametrize("seed", NETWORKS)
def test_the_engine_times_the_bytes_that_spike_moved(seed: int, monkeypatch) -> None:
    moved, copies, reports, run_launch = [], [], [], Program.run

    def counted(program, index, machine, *arguments):
        before = machine.dram_bytes
        offsets = run_launch(program, index, machine, *arguments)
        moved.append(machine.dram_bytes - before)
        copies.extend(len(program.on_chip[name]) for name in program.graph.launches[index].awaits)
        return offsets

    def run(model, *inputs, target, mode):
        result = togsim.run(model, *inputs, target=togsim.load_target(target, {"reuse_layers": False}), mode=mode)
        reports.append(result.report)
        return result

    monkeypatch.setattr(Program, "run", counted)
    assert attempt(random_recipe(seed), run).verdict is Verdict.PASSED
    (report,) = reports
    assert [kernel.timing.useful_bytes - kernel.timing.prefetched_bytes for kernel in report.kernels] == moved
    # A prefetch takes whole requests.
    assert 0 <= report.total.prefetched_bytes - sum(copies) <= 2 * len(copies) * report.target.dram_req_size_byte


@pytest.mark.parametrize(("rows", "cores", "copies"), [(256, 1, False), (512, 1, True), (512, 2, True)])
def test_reused_layers_with_prefetches_stay_within_one_percent(rows: int, cores: int, copies: bool) -> None:
    """DRAM's refreshes make the shortest layers too uneven for a few to stand for the rest."""
    with torch.device("meta"):
        blocks = (each for _ in range(40) for each in (nn.Linear(128, 256), nn.ReLU(), nn.Linear(256, 128)))
        model, x = nn.Sequential(*blocks), torch.ones(rows, 128)
    targets = (togsim.load_target("small32", {"reuse_layers": on, "num_cores": cores}) for on in (True, False))
    reused, simulated = (togsim.run(model, x, target=target, mode="timing").report for target in targets)
    assert any(kernel.reused_from is not None for kernel in reused.kernels) == copies
    assert tensors_in("prefetched", reused) and tensors_in("scratchpad", reused)
    assert reused.cycles == pytest.approx(simulated.cycles, rel=0.01)
    assert reused.total.dram_bytes == pytest.approx(simulated.total.dram_bytes, rel=0.01)
