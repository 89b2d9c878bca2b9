"""The device alone, with the CPU's kernels as its worker."""

import copy
import io
import pickle

import pytest
import torch
from torch import nn
from torch.utils._pytree import tree_map

from togsim_device import on_host, on_npu, register_device


class HostWorker:
    def __init__(self):
        self.ops, self.transfers = [], 0

    def start(self):
        pass

    def compute(self, op, args, kwargs):
        self.ops.append(op.overloadpacket.__name__)
        kwargs = kwargs | {"device": "cpu"} if "device" in kwargs else kwargs
        result = op(*tree_map(on_host, args), **tree_map(on_host, kwargs))
        return args[0] if op._schema.is_mutable else tree_map(on_npu, result)

    def transfer(self, destination, source):
        self.transfers += 1


WORKER = HostWorker()
assert register_device(WORKER, {})


@pytest.fixture
def ops():
    WORKER.ops.clear()
    return WORKER.ops


def test_registering_it_changes_no_default_and_takes_no_second_device():
    assert torch.accelerator.current_accelerator() is None
    assert torch.npu.is_available() and torch.npu.device_count() == 1
    assert not register_device(WORKER, {})
    assert nn.DataParallel(nn.Linear(1, 1))(torch.ones(1)).is_cpu


def test_copies_views_and_printing_compute_nothing(ops):
    x = torch.arange(12.0).view(3, 4)
    there = x.to("npu")
    assert there.device == torch.device("npu:0")
    assert torch.equal(there.t()[1:, 2].unsqueeze(0).to("cpu", non_blocking=True), x.t()[1:, 2].unsqueeze(0))
    assert (there[1, 1].item(), there.tolist()) == (5, x.tolist())
    assert repr(there[0]) == "tensor([0., 1., 2., 3.], device='npu:0')"
    assert ops == []


def test_a_copy_shares_no_memory_and_a_view_does():
    x = torch.zeros(4)
    there = x.npu()
    there[1:3].add_(1)
    assert (x.tolist(), there.tolist()) == ([0, 0, 0, 0], [0, 1, 1, 0])
    assert there.resize_(6)[:4].tolist() == [0, 1, 1, 0]


def test_an_op_reaches_the_worker_whole(ops):
    x = torch.ones(1, 2, 4, 4, device="npu")
    nn.functional.scaled_dot_product_attention(x, x, x)
    nn.functional.layer_norm(x + 1, [4])
    nn.functional.conv2d(x, x)
    assert ops == ["ones", "_scaled_dot_product_flash_attention_for_cpu", "add", "native_layer_norm", "convolution"]


def test_mixing_devices():
    x = torch.ones(3)
    assert (x.npu() * torch.tensor(2.0))[torch.tensor([0])].tolist() == [2]
    for mixed in (lambda: x + x.npu(), lambda: torch.cat([x.npu(), x]), lambda: x.sum().add_(x.npu().sum())):
        with pytest.raises(RuntimeError, match="Expected all tensors to be on the same device"):
            mixed()
    with pytest.raises(TypeError, match="npu:0 device type tensor to numpy"):
        x.npu().numpy()
    with pytest.raises(RuntimeError, match="the only NPU is npu:0"):
        x.to("npu:1")


def test_a_module_keeps_its_parameters_and_can_be_saved():
    model = nn.Linear(3, 3)
    weight, values = model.weight, model.weight.tolist()
    assert model.to("npu:0").weight is weight
    torch.save(model.state_dict(), file := io.BytesIO())
    loaded = torch.load(io.BytesIO(file.getvalue()))["weight"]
    for each in (loaded, copy.deepcopy(model).weight, pickle.loads(pickle.dumps(weight))):
        assert each.is_npu and each.tolist() == values and each.data_ptr() != weight.data_ptr()
    assert torch.load(io.BytesIO(file.getvalue()), map_location="cpu")["weight"].is_cpu


@pytest.mark.parametrize("cell", [nn.LSTM, nn.GRU])
def test_recurrent_cells_and_their_gradients(cell):
    model, x = cell(3, 4), torch.randn(5, 2, 3)
    there = copy.deepcopy(model).npu()
    for each, inputs in ((model, x), (there, x.npu())):
        each(inputs)[0].sum().backward()
    torch.testing.assert_close(there.weight_hh_l0.grad.cpu(), model.weight_hh_l0.grad)


def test_a_gradient_scaler_backs_off_and_grows_as_on_the_cpu():
    def history(device):
        weight = torch.ones(2, device=device, requires_grad=True)
        scaler, optimiser = torch.GradScaler(device, 4.0, growth_interval=2), torch.optim.SGD([weight], lr=0.5)
        for factor in (1, torch.inf, 1, 1, 1):
            optimiser.zero_grad()
            scaler.scale(weight.sum() * factor).backward()
            scaler.step(optimiser)
            scaler.update()
            yield scaler.get_scale(), weight.tolist()

    assert list(history("npu")) == list(history("cpu"))


def test_autocast_gives_the_types_that_it_gives_on_the_cpu():
    def types(device):
        x = torch.ones(4, 4, device=device)
        with torch.autocast(device, torch.bfloat16):
            y = x @ x
            results = (y, y + x, torch.cat([y, y]), torch.cat([y, x]), nn.functional.mse_loss(y, y), y.relu())
            return [each.dtype for each in (*results, x.double() @ x.double())]

    assert types("npu") == types("cpu")
