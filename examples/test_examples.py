"""The examples that need no download give PyTorch's values, wholly on the NPU, in cycles that hardware could reach."""

from types import ModuleType

import pytest
import torch

import togsim
from examples import bert_block, resnet18


@pytest.mark.parametrize(("example", "macs"), [(resnet18, 1_814_073_344), (bert_block, 4_026_531_840)])
def test_example(example: ModuleType, macs: int) -> None:
    result = togsim.run(example.model, *example.inputs)
    with torch.no_grad():
        expected = example.model(*example.inputs)
    torch.testing.assert_close(result.outputs, expected, rtol=0, atol=1e-4 * float(expected.abs().max()))

    report = result.report.to_dict()
    assert (report["macs"], report["host_ops"]) == (macs, [])
    for kernel in report["kernels"]:
        assert kernel["cycles"] > 0
        assert max(kernel["utilisation"].values()) <= 1, kernel
