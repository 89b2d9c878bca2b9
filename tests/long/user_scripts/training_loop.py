"""A small CNN, trained from a DataLoader with a compiled model, loss and optimiser."""

import copy

import torch
from checking import check, device
from torch import nn

torch.manual_seed(0)
reference = nn.Sequential(nn.Conv2d(1, 4, 3, bias=False), nn.BatchNorm2d(4), nn.ReLU(), nn.Flatten(), nn.Linear(64, 3))
model = copy.deepcopy(reference).to(device)
data = torch.utils.data.TensorDataset(torch.randn(12, 1, 6, 6), torch.randint(3, (12,)))

for each, place, compiler in ((reference, "cpu", lambda f: f), (model, device, torch.compile)):
    optimiser = torch.optim.Adam(each.parameters(), lr=1e-2)
    forward, criterion, step = compiler(each), compiler(nn.CrossEntropyLoss()), compiler(optimiser.step)
    for x, labels in torch.utils.data.DataLoader(data, batch_size=4, pin_memory=True):
        optimiser.zero_grad()
        loss = criterion(forward(x.to(place, non_blocking=True)), labels.to(place))
        loss.backward()
        step()
        print(f"loss {loss.item():.4f}")
for name, value in model.state_dict().items():
    check(name, value, reference.state_dict()[name])
