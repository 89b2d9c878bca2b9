"""Gradients and optimizer steps on the NPU equal eager PyTorch's."""

import copy
from collections.abc import Callable
from functools import partial

import pytest
import torch
import torch.nn.functional as F
from support import normal, whole
from torch import Tensor, nn

import togsim

TARGET = "small8"

assert_close = partial(torch.testing.assert_close, rtol=1e-4, atol=1e-5)


class Block(nn.Module):
    """Embeddings, and then a transformer block with causal attention."""

    def __init__(self) -> None:
        super().__init__()
        self.embedding, self.norm = nn.Embedding(8, 8), nn.LayerNorm(8)
        self.heads, self.up, self.down = (nn.Linear(8, width, bias=False) for width in (24, 8, 8))

    def forward(self, tokens: Tensor) -> Tensor:
        x = self.embedding(tokens)
        q, k, v = self.heads(self.norm(x)).view(1, -1, 3, 2, 4).permute(2, 0, 3, 1, 4)
        x = x + F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).reshape(x.shape)
        return x + self.down(F.gelu(self.up(x)))


def mlp() -> nn.Module:
    return nn.Sequential(nn.Linear(6, 6), nn.ReLU(), nn.Linear(6, 6))


def cnn() -> nn.Module:
    convolution = nn.Conv2d(2, 4, 3, padding=1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(4, 3, 3), nn.Flatten())


MODELS = {
    "MLP": (mlp, partial(normal, 5, 6), partial(torch.optim.Adam, lr=0.01, foreach=True)),
    "CNN": (cnn, partial(normal, 4, 2, 6, 6), partial(torch.optim.SGD, lr=0.1, foreach=True)),
    "transformer": (Block, partial(whole, 0, 8, 8), partial(torch.optim.SGD, lr=0.1)),
}


@pytest.mark.parametrize("name", MODELS)
def test_three_steps(name: str) -> None:
    build, batch, optimizer_for = MODELS[name]
    torch.manual_seed(0)
    reference = build()
    model = copy.deepcopy(reference)
    eager, optimizer = optimizer_for(reference.parameters()), optimizer_for(model.parameters())
    loss = torch.compile(lambda x, labels: F.cross_entropy(model(x), labels), backend="togsim")
    step = torch.compile(lambda: optimizer.step(), backend="togsim")
    with togsim.Simulator(TARGET, mode="both" if name == "MLP" else "functional") as simulator:
        for seed in range(3):
            x = batch(seed=seed)
            labels = whole(0, 3, len(x), seed=seed)
            got, want = loss(x, labels), F.cross_entropy(reference(x), labels)
            got.backward()
            want.backward()
            assert_close(got, want)
            assert_close(*({key: value.grad for key, value in each.named_parameters()} for each in (model, reference)))
            launched = len(simulator.report.kernels)
            step()
            eager.step()
            assert len(simulator.report.kernels) > launched
            assert_close(model.state_dict(), reference.state_dict())
            optimizer.zero_grad()
            eager.zero_grad()
    assert not simulator.report.host_ops


GRADIENTS: dict[str, tuple[Callable[..., Tensor], *tuple[Tensor, ...]]] = {
    "strided, dilated and grouped convolution": (
        lambda x, w: F.conv1d(x, w, None, 2, 3, 3, 2),
        normal(2, 4, 12),
        normal(6, 2, 2),
    ),
    "attention with narrow values": (F.scaled_dot_product_attention, normal(2, 5, 8), normal(1, 7, 8), normal(1, 7, 3)),
    "a saved tensor that is a slice of a longer one": (lambda x: x.topk(2).values, normal(3, 7)),
    "distances": (lambda x, y: torch.cdist(x, y, 3), normal(3, 4), normal(5, 4)),
    "overlapping average pooling": (
        lambda x: F.avg_pool2d(x, (3, 1), (2, 1), (1, 0), ceil_mode=True, count_include_pad=False),
        normal(3, 6, 2),
    ),
}


@pytest.mark.parametrize("name", GRADIENTS)
def test_gradients(name: str) -> None:
    function, *inputs = GRADIENTS[name]
    inputs = [x.requires_grad_(x.is_floating_point()) for x in inputs]
    leaves, want = [x for x in inputs if x.requires_grad], function(*inputs)
    weights = normal(*want.shape)
    with togsim.Simulator(TARGET, mode="functional") as simulator:
        got = torch.autograd.grad(torch.compile(function, backend="togsim")(*inputs), leaves, weights)
    assert_close(got, torch.autograd.grad(want, leaves, weights))
    assert not simulator.report.host_ops


def test_the_gradient_of_dropout_has_the_same_mask() -> None:
    x = torch.ones(99, requires_grad=True)
    with togsim.Simulator(TARGET, mode="functional"):
        dropped = torch.compile(lambda x: F.dropout(x), backend="togsim")(x)
        dropped.backward(torch.ones(99))
    assert dropped.unique().tolist() == [0, 2]
    assert torch.equal(x.grad, dropped)


def test_gradients_are_clipped_on_the_npu() -> None:
    weights = [torch.zeros(5, requires_grad=True) for _ in range(2)]
    for seed, weight in enumerate(weights):
        weight.grad = normal(5, seed=seed)
    before = torch.stack([weight.grad for weight in weights])
    togsim.run(lambda: nn.utils.clip_grad_norm_(weights, 0.5, foreach=True), target=TARGET, mode="functional")
    assert_close(torch.stack([weight.grad for weight in weights]), before * 0.5 / before.norm())


@pytest.mark.parametrize("foreach", [False, True])
def test_adamw_makes_one_pass_over_each_tensor(foreach):
    def trained(wrap):
        weight = torch.linspace(-1, 1, 4096).requires_grad_()
        optimiser = torch.optim.AdamW([weight], foreach=foreach)
        wrap(lambda: (weight * weight).sum())().backward()
        optimiser.step()
        return weight, optimiser

    def moved():
        return sum(kernel.timing.dram_bytes for kernel in sim.report.kernels)

    expected, plain = trained(lambda loss: loss)
    plain.step()
    with togsim.Simulator("small8") as sim:
        weight, optimiser = trained(lambda loss: torch.compile(loss, backend="togsim"))
        before = moved()
        optimiser.step()
    torch.testing.assert_close(weight, expected)
    assert 0 < moved() - before <= 30 * weight.numel()
