"""ResNet-18 on one 224 x 224 image, with seeded random weights, so that it needs no download."""

import torch
from torch import Tensor, nn


def conv_norm(channels_in: int, channels_out: int, kernel: int, stride: int) -> nn.Sequential:
    conv = nn.Conv2d(channels_in, channels_out, kernel, stride, padding=kernel // 2, bias=False)
    nn.init.kaiming_normal_(conv.weight, nonlinearity="relu")
    # A fresh batch norm is the identity, and would hide a mistake in applying it.
    norm = nn.BatchNorm2d(channels_out)
    nn.init.uniform_(norm.weight, 0.5, 1.5)
    nn.init.normal_(norm.bias, std=0.2)
    norm.running_mean = 0.2 * torch.randn(channels_out)
    norm.running_var = 1 + torch.rand(channels_out)
    return nn.Sequential(conv, norm)


class Block(nn.Module):
    def __init__(self, channels_in: int, channels_out: int, stride: int) -> None:
        super().__init__()
        self.first = conv_norm(channels_in, channels_out, 3, stride)
        self.second = conv_norm(channels_out, channels_out, 3, 1)
        self.shortcut = nn.Identity() if stride == 1 else conv_norm(channels_in, channels_out, 1, stride)

    def forward(self, x: Tensor) -> Tensor:
        y = torch.relu(self.first(x))
        y = self.second(y)
        return torch.relu(y + self.shortcut(x))


class ResNet18(nn.Module):
    def __init__(self, classes: int = 1000) -> None:
        super().__init__()
        self.stem = conv_norm(3, 64, 7, 2)
        self.blocks = nn.Sequential()
        for channels_in, channels_out, stride in [(64, 64, 1), (64, 128, 2), (128, 256, 2), (256, 512, 2)]:
            self.blocks.append(Block(channels_in, channels_out, stride))
            self.blocks.append(Block(channels_out, channels_out, 1))
        self.classifier = nn.Linear(512, classes)

    def forward(self, image: Tensor) -> Tensor:
        x = torch.relu(self.stem(image))
        x = nn.functional.max_pool2d(x, 3, stride=2, padding=1)
        x = self.blocks(x).mean((2, 3))
        logits: Tensor = self.classifier(x)
        return logits


torch.manual_seed(0)
model = ResNet18().eval()
inputs = (torch.randn(1, 3, 224, 224),)
