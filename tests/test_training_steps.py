"""A function that calls backward() and an optimiser is a model."""

import json
from functools import partial

import pytest
import torch
import torch.nn.functional as F
from support import normal, whole
from torch import nn

import togsim
import togsim_command
from togsim_frontend import is_training_step

TARGET = "small8"


class Trainer:
    def __init__(self, device="cpu"):
        torch.manual_seed(0)
        self.model = nn.Sequential(nn.Linear(6, 6), nn.ReLU(), nn.Linear(6, 6)).to(device)
        self.optimiser = torch.optim.SGD(self.model.parameters(), lr=0.1)
        self.inputs = normal(5, 6).to(device), whole(0, 3, 5).to(device)

    def loss(self, x, labels):
        return F.cross_entropy(self.model(x), labels)

    def step(self, x, labels):
        loss = self.loss(x, labels)
        loss.backward()
        self.optimiser.step()
        self.optimiser.zero_grad()
        return loss.detach()


def test_run_and_sweep_agree_on_real_and_meta_tensors():
    eager, real, swept, blank = Trainer(), Trainer(), Trainer(), Trainer("meta")
    result = togsim.run(real.step, *real.inputs, target=TARGET)
    torch.testing.assert_close(result.outputs, eager.step(*eager.inputs))
    torch.testing.assert_close(real.model.state_dict(), eager.model.state_dict())
    report = result.report
    phases = report.to_dict()["by_phase"]
    assert list(phases) == ["forward", "backward", "optimizer"]
    for totals in (phases, report.to_dict()["by_module"]):
        assert sum(each["cycles"] for each in totals.values()) == report.cycles
    assert (phases["forward"]["macs"], phases["backward"]["macs"]) == (2 * 180, 3 * 180)
    assert {kernel.module for kernel in report.kernels if kernel.phase == "backward" and kernel.macs} == {
        "model.0",
        "model.2",
    }
    assert togsim.Report.from_dict(report.to_dict()).by_phase == report.by_phase

    grid = {"num_cores": [1]}
    (row,) = togsim.sweep(swept.step, swept.inputs, grid=grid, target=TARGET, workers=0, details=True)
    assert {phase: row[f"{phase}_cycles"] for phase in phases} == {name: x["cycles"] for name, x in phases.items()}
    torch.testing.assert_close(swept.model.state_dict(), eager.model.state_dict())
    timed = togsim.run(blank.step, *blank.inputs, target=TARGET, mode="timing").report
    assert [(x.name, x.phase) for x in timed.kernels] == [(x.name, x.phase) for x in report.kernels]


MODEL = """
import torch
layer = torch.nn.Linear(6, 6)
optimiser = torch.optim.Adam(layer.parameters(), lr=0.1)
inputs = (torch.randn(5, 6),)

def model(x):
    (layer(x).square().mean() * SCALE).backward()
    optimiser.step()
"""


@pytest.mark.parametrize(("scale", "status"), [("1", 0), ("(2 if torch.compiler.is_compiling() else 1)", 1)])
def test_the_check_judges_gradients_and_the_optimisers_state(tmp_path, capfd, scale, status):
    (tmp_path / "step.py").write_text(MODEL.replace("SCALE", scale))
    assert togsim_command.main(["compile", str(tmp_path / "step.py"), "--target", TARGET, "--json"]) == status
    check = json.loads(capfd.readouterr().out)["check"]
    # The input, and for both parameters the value, the gradient and Adam's three.
    assert check["compared"] == 1 + 2 * 5
    assert ("gradients[0] differs" in str(check["errors"])) == bool(status)


def test_what_counts_as_a_training_step():
    class Bidirectional(nn.Module):
        def __init__(self):
            super().__init__()
            self.backward = nn.Identity()

        def forward(self, x):
            return self.backward(x)

    trainer = Trainer()
    steps = [
        trainer.step,
        partial(Trainer.step, trainer),
        lambda x: trainer.step(x, x),
        lambda x: torch.autograd.grad(x, x),
    ]
    assert all(is_training_step(step, ()) for step in steps)
    assert not any(is_training_step(model, ()) for model in (trainer.loss, trainer.model, Bidirectional(), torch.relu))


def test_a_hidden_backward_pass_is_explained():
    name = "backward"
    with pytest.raises(togsim.Error, match=r"Decorate the step with @torch.enable_grad\(\)"):
        togsim.run(lambda x: getattr(x * 1, name)(), torch.ones([], requires_grad=True), target=TARGET)
