"""Two models, each on a partition of its own. Its argument is the hardware file."""

import sys

import torch
from checking import check, device
from Simulator.simulator import TOGSimulator

models = torch.nn.Conv2d(3, 8, 3), torch.nn.Linear(64, 64)
inputs = torch.randn(1, 3, 12, 12), torch.randn(32, 64)
expected = [model(x) for model, x in zip(models, inputs, strict=True)]
first = torch.compile(models[0].to(device=device, memory_format=torch.channels_last))
second = torch.compile(models[1].to(device=device))

with TOGSimulator(config_path=sys.argv[1]):
    for _ in range(2):
        results = [
            torch.npu.launch_model(model, inputs[stream].to(device), stream_index=stream, timestamp=500 * stream)
            for stream, model in enumerate((first, second))
        ]
        torch.npu.synchronize()
for got, want in zip(results, expected, strict=True):
    check("request", got, want)
