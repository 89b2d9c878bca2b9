"""Every quantised case on several targets, whole quantised models, and what narrow types gain on a real chip."""

import pytest
import torch
import torchvision
import transformers
from quantised import BF16, CASES, E2M1, E4M3, E8M0, FP4, by_groups, int4_linear, nibbles, octets, scales
from support import check, normal, whole
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval
from torchao import quantization
from torchao.prototype.mx_formats.inference_workflow import NVFP4WeightOnlyConfig
from torchao.prototype.mx_formats.utils import to_blocked

import togsim

TARGETS = {
    "tight": ("small8", {"vpu_spad_size_kb_per_lane": 6, "sa_sparsity": "2:4", "sa_macs_per_cell": {"int8": 4}}),
    "folding": ("small32", {"sa_dataflow": "output_stationary", "sa_rows": 7, "sa_cols": 20, "num_cores": 3}),
    "edge64": ("edge64", {}),
    "tpuv6e": ("tpuv6e", {}),
}
CONFIGS = {
    "int8": quantization.Int8WeightOnlyConfig(),
    "int8_dynamic": quantization.Int8DynamicActivationInt8WeightConfig(),
    "fp8": quantization.Float8WeightOnlyConfig(),
    "int4": quantization.IntxWeightOnlyConfig(torch.int4, quantization.PerGroup(32)),
    "nvfp4": NVFP4WeightOnlyConfig(),
}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", CASES)
def test_every_case(name, target):
    shape = (1, 320, 21) if target in ("tight", "tpuv6e") else (70, 192, 67)
    check(*CASES[name](*shape), target=togsim.load_target(*TARGETS[target]))


@pytest.mark.parametrize("target", ["small32", "tpuv6e"])
@pytest.mark.parametrize(("elements", "block", "scale"), [(E4M3, 32, E8M0), (FP4, 32, E8M0), (FP4, 16, E4M3)])
def test_scaled_mm_takes_swizzled_block_scales(elements, block, scale, target):
    def operand(rows):
        codes = octets(rows, 96) if elements is FP4 else normal(rows, 192, dtype=E4M3)
        numbers = torch.tensor(E2M1)[nibbles(codes).long()] if elements is FP4 else codes.float()
        plain = scales(rows, 192 // block, dtype=scale)
        return codes.view(elements), to_blocked(plain), by_groups(numbers, plain.float())

    def multiply(x, w, x_scales, w_scales):
        return torch._scaled_mm(x, w.T, x_scales, w_scales, out_dtype=torch.float32)

    (x, x_scales, plain_x), (w, w_scales, plain_w) = operand(5), operand(144)
    got = togsim.run(multiply, x, w, x_scales, w_scales, target=target).outputs
    torch.testing.assert_close(got, plain_x @ plain_w.T, rtol=1e-5, atol=1e-4)


@pytest.mark.parametrize("config", CONFIGS)
def test_a_quantised_llama(config):
    torch.manual_seed(0)
    sizes = {"hidden_size": 128, "intermediate_size": 256, "num_attention_heads": 4, "num_key_value_heads": 2}
    model = transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=96, num_hidden_layers=1, **sizes)).eval()
    weights = sum(each.weight.numel() for each in model.modules() if isinstance(each, nn.Linear))
    quantization.quantize_(model.to(BF16 if config == "nvfp4" else torch.float32), CONFIGS[config])
    tokens = whole(0, 96, 1, 7)
    with torch.no_grad():
        want = model(tokens, use_cache=False).logits
        result = togsim.run(lambda tokens: model(tokens, use_cache=False).logits, tokens, target="tpuv6e")
    # A dynamic quantisation may round an activation the other way.
    share = 2e-2 if config in ("nvfp4", "int8_dynamic") else 1e-5
    torch.testing.assert_close(result.outputs, want, rtol=0, atol=share * float(want.abs().max()))
    assert not any("kernel of their own" in note for note in result.report.notes)
    assert result.report.total.read_bytes < (0.9 if "4" in config else 1.2) * weights


class QuantisedConvolution(nn.Module):
    """Symmetric int8 with powers of two as scales, so that eager PyTorch's fp32 sums are exact."""

    def __init__(self, convolution: nn.Conv2d, step: float):
        super().__init__()
        weight, self.step = convolution.weight.detach(), step
        self.settings = convolution.stride, convolution.padding
        self.register_buffer("scale", 2 ** (weight.abs().amax((1, 2, 3), keepdim=True) / 127).log2().ceil())
        self.register_buffer("weight", (weight / self.scale).round().to(torch.int8))
        self.register_buffer("bias", (convolution.bias.detach() / step).round() * step)

    def forward(self, x):
        quantised = (x / self.step).round().clamp(-128, 127).to(torch.int8)
        return nn.functional.conv2d(quantised * self.step, self.weight * self.scale, self.bias, *self.settings)


def test_an_int8_resnet_18_on_edge64():
    torch.manual_seed(0)
    model = torchvision.models.resnet18().eval()
    for block in list(model.modules()):
        for first, second in (("conv1", "bn1"), ("conv2", "bn2"), ("0", "1")):
            if isinstance(convolution := getattr(block, first, None), nn.Conv2d):
                setattr(
                    block, first, QuantisedConvolution(fuse_conv_bn_eval(convolution, getattr(block, second)), 1 / 8)
                )
                setattr(block, second, nn.Identity())
    with torch.no_grad():
        report = check(model, normal(1, 3, 224, 224), target="edge64")
    on_arrays = [kernel for kernel in report.kernels if kernel.array_macs]
    assert all(list(kernel.array_macs) == ["int8"] for kernel in on_arrays)
    assert sum(kernel.macs for kernel in on_arrays) > 0.99 * report.macs
    print(report.cycles, report.utilisation, len(report.kernels), report.notes)


def cycles(function, *operands, **settings):
    tensors = (torch.empty(shape, dtype=dtype, device="meta") for dtype, *shape in operands)
    return togsim.run(function, *tensors, target=togsim.load_target("tpuv6e", settings), mode="timing").report.cycles


def test_what_narrow_types_and_sparsity_gain():
    side, columns, depth = 8192, 14336, 4096
    dense = cycles(torch.mm, *[(BF16, side, side)] * 2)
    assert dense > 1.8 * cycles(torch._int_mm, *[(torch.int8, side, side)] * 2)
    layer = togsim.SparseLinear(torch.empty(side, side, dtype=BF16, device="meta"))
    assert dense > 1.7 * cycles(layer, (BF16, side, side), sa_sparsity="2:4")
    packed = cycles(int4_linear, (BF16, 1, depth), (torch.uint8, columns, depth // 2), (BF16, columns, depth // 64))
    assert cycles(nn.functional.linear, (BF16, 1, depth), (BF16, columns, depth)) > 2.8 * packed
