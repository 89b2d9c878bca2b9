import torch

model = torch.nn.Sequential(
    torch.nn.Conv2d(3, 8, 3), torch.nn.MaxPool2d(2), torch.nn.Flatten(), torch.nn.Linear(200, 24), torch.nn.Softmax(-1)
)
inputs = (torch.randn(2, 3, 12, 12),)
