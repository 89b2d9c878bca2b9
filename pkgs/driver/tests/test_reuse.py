"""Repeated layers are lowered and built once, and give what layers that are written out give."""

import pytest
import torch
from torch import nn

import togsim
from togsim_executor import Mode, Observer
from togsim_graph_ir import Repeat, parse_graph


class Block(nn.Module):
    def __init__(self, activation=torch.relu):
        super().__init__()
        self.up, self.down, self.activation = nn.Linear(8, 8), nn.Linear(8, 8), activation

    def forward(self, x):
        return x + self.down(self.activation(self.up(x)))


class Region(Block):
    forward = torch.compiler.nested_compile_region(Block.forward)


class Graphs(Observer):
    def loaded(self, imported, optimised, program):
        self.imported, self.optimised = parse_graph(imported), parse_graph(optimised)


SMALL = togsim.load_target("small8")
# No kernel then depends on where the tensors of its neighbours lie.
IN_DRAM = togsim.load_target(
    SMALL, {"codegen_compiler_optimization": sorted(set(SMALL.codegen_compiler_optimization) - {"memory_spaces"})}
)


def simulate(model, x, target=SMALL):
    graphs = Graphs()
    session = togsim.Session(target, Mode.BOTH, observers=[graphs])
    torch.testing.assert_close(session.call(model, (x,), (__file__, 1)), model(x))
    return graphs, session.report()


def iterations(graph):
    return [len(step.iterations) for step in graph.steps if isinstance(step, Repeat)]


@pytest.mark.parametrize(
    ("activations", "repeats"),
    [([torch.relu] * 6, [6]), ([torch.relu, torch.neg] * 4, [4]), ([torch.relu, torch.neg, torch.tanh], [])],
)
def test_layers_that_recur_become_a_repeat(activations, repeats):
    graphs, report = simulate(nn.Sequential(*map(Block, activations)), torch.randn(4, 8), IN_DRAM)
    assert iterations(graphs.optimised) in (repeats, [count - 1 for count in repeats])
    assert [kernel.module for kernel in report.kernels] == [
        f"{number}.{name}" for number in range(len(activations)) for name in ("up", "down")
    ]


def test_the_iterations_of_a_repeat_share_addresses_in_the_scratchpad():
    graphs, _ = simulate(nn.Sequential(*(Block() for _ in range(14))), torch.randn(4, 8))
    addresses = [buffer.address for buffer in graphs.optimised.buffers.values() if buffer.on_chip]
    assert iterations(graphs.optimised) and len(addresses) > 4 * len(set(addresses))


def test_a_marked_region_keeps_its_own_intermediates_on_chip():
    _, report = simulate(nn.Sequential(*(Region() for _ in range(3))), torch.randn(4, 8))
    spaces = [tensor.space for kernel in report.kernels for tensor in kernel.tensors if tensor.written]
    assert spaces == ["scratchpad", "dram"] * 3


def test_marked_regions_are_lowered_once_for_each_kind():
    activations, x = [torch.relu, torch.neg] * 3, torch.randn(4, 8)
    graphs, marked = simulate(nn.Sequential(*map(Region, activations)), x, IN_DRAM)
    _, plain = simulate(nn.Sequential(*map(Block, activations)), x, IN_DRAM)
    assert len(graphs.imported.regions) == 2
    assert [(k.module, k.ops, k.macs) for k in marked.kernels] == [(k.module, k.ops, k.macs) for k in plain.kernels]
    assert marked.cycles == pytest.approx(plain.cycles, rel=0.01)


def test_time_steps_share_their_kernels(tmp_path, monkeypatch):
    def built(steps):
        monkeypatch.setenv("TOGSIM_CACHE_DIR", str(tmp_path / str(steps)))
        return simulate(nn.RNN(8, 8), torch.randn(steps, 2, 8))[1].kernels_compiled

    assert built(12) <= built(6) + 1


def test_a_model_with_effects_has_them_once_for_each_call():
    history, x = [], torch.ones(4)

    def model(x):
        history.append(len(history))
        return x + 1

    for _ in range(2):
        togsim.run(model, x, target="small8", mode="timing")
    assert history == [0, 1]


@pytest.mark.parametrize(("target", "layers", "copies"), [("tpuv3", 48, True), ("tpuv4", 12, False)])
def test_reuse_changes_the_total_by_under_one_percent(target: str, layers: int, copies: bool) -> None:
    with torch.device("meta"):
        model, x = nn.Sequential(*(nn.Linear(2048, 2048) for _ in range(layers))), torch.ones(24, 2048)
    reused, simulated = (
        togsim.run(model, x, target=togsim.load_target(target, {"reuse_layers": on}), mode="timing").report
        for on in (True, False)
    )
    assert reused.cycles == pytest.approx(simulated.cycles, rel=0.01)
    assert [(k.name, k.module, k.macs) for k in reused.kernels] == [
        (k.name, k.module, k.macs) for k in simulated.kernels
    ]
    assert [k.timing.start_cycle for k in reused.kernels[1:]] == [k.timing.end_cycle for k in reused.kernels[:-1]]
    copied = [kernel for kernel in reused.kernels if kernel.reused_from is not None]
    assert bool(copied) == (f"{len(copied)} kernels were not simulated" in " ".join(reused.reused)) == copies
    assert all(kernel.timing.cycles == reused.kernels[kernel.reused_from].timing.cycles for kernel in copied)
