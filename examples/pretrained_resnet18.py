"""timm's pretrained ResNet-18 on one 224 x 224 image. It downloads its weights from Hugging Face."""

import timm
import torch

torch.manual_seed(0)
model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
inputs = (torch.randn(1, 3, 224, 224),)
