"""What it means for a whole model to run."""

import torch

import togsim


def stirred(model):
    """Fresh weights hide faults: biases are zero, gains are one, and attention is nearly uniform."""
    with torch.no_grad():
        for weight in model.parameters():
            if weight.ndim < 2 or weight.min() == weight.max():
                weight += 0.2 * torch.randn_like(weight)
            else:
                fan_in = weight[0].numel() if weight.ndim == 4 else weight.shape[-1]
                weight.normal_(0, ((2 if weight.ndim == 4 else 1) / fan_in) ** 0.5)
    return model


def assert_runs_wholly_on_the_npu(model, inputs, target, mode="both", tolerance=1e-4):
    """Compares the first output. The tolerance is a share of its largest element."""
    model.eval()
    with torch.no_grad():
        expected = model(*inputs)
    result = togsim.run(model, *inputs, target=target, mode=mode)
    got, want = (each if isinstance(each, torch.Tensor) else each[0] for each in (result.outputs, expected))
    largest, report = float(want.abs().max()), result.report
    print(f"{len(report.kernels)} kernels, {report.cycles} cycles, off by {(got - want).abs().max() / largest:.1e}")
    assert largest > 0
    torch.testing.assert_close(got, want, rtol=0, atol=tolerance * largest)
    assert report.kernels and not report.host_ops
