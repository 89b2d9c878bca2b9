import torch

import togsim
from examples.pretrained_resnet18 import inputs, model


def test_pretrained_resnet18_matches_pytorch() -> None:
    result = togsim.run(model, *inputs)
    with torch.no_grad():
        expected = model(*inputs)
    torch.testing.assert_close(result.outputs, expected, rtol=0, atol=1e-3 * float(expected.abs().max()))
    assert result.report.cycles and not result.report.host_ops
