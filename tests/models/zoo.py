"""Stock architectures with random weights. Each builder gives a model and its inputs, small or at its usual size."""

import torch
import transformers as hf
from torch import nn


def _image(side):
    return (torch.randn(1, 3, side, side),)


def _tokens(config, length):
    return torch.randint(3, config.vocab_size, (1, length))


class _WithKeywords(nn.Module):
    def __init__(self, model, *names):
        super().__init__()
        self.model, self.names = model, names

    def forward(self, *inputs):
        return self.model(**dict(zip(self.names, inputs, strict=True)))[0]


def _text(model, length=19):
    mask = torch.ones(1, length, dtype=torch.int64)
    mask[:, -3:] = 0
    return _WithKeywords(model, "input_ids", "attention_mask"), (_tokens(model.config, length), mask)


def _vision(model, side):
    return _WithKeywords(model, "pixel_values"), _image(side)


_TINY = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 1, "num_attention_heads": 4}


def resnet(small):
    sizes = {"embedding_size": 8, "hidden_sizes": [16], "depths": [1]} if small else {}
    return _vision(hf.ResNetForImageClassification(hf.ResNetConfig(**sizes)), 32 if small else 224)


def vit(small):
    config = hf.ViTConfig(**_TINY, image_size=32) if small else hf.ViTConfig()
    return _vision(hf.ViTForImageClassification(config), config.image_size)


def bert(small):
    return _text(hf.BertModel(hf.BertConfig(**_TINY, vocab_size=99) if small else hf.BertConfig()))


def gpt2(small):
    sizes = {"n_embd": 32, "n_layer": 1, "n_head": 4, "vocab_size": 99} if small else {"n_layer": 6}
    return _text(hf.GPT2LMHeadModel(hf.GPT2Config(**sizes, bos_token_id=0, eos_token_id=0)))


def llama(small):
    sizes = (
        _TINY
        if small
        else {"hidden_size": 576, "intermediate_size": 1536, "num_hidden_layers": 4, "num_attention_heads": 8}
    )
    return _text(hf.LlamaForCausalLM(hf.LlamaConfig(**sizes, num_key_value_heads=2, vocab_size=999)))


def mobilenet_v2(small):
    model = hf.MobileNetV2Model(hf.MobileNetV2Config(depth_multiplier=0.25 if small else 1, initializer_range=0.3))
    if small:
        model.layer, model.conv_1x1 = model.layer[:2], nn.Identity()
        model.config.num_hidden_layers = 2
    return _vision(model, 32 if small else 224)


def convnext_v2(small):
    sizes = {"num_stages": 2, "hidden_sizes": [8, 16], "depths": [0, 1]} if small else {}
    return _vision(hf.ConvNextV2Model(hf.ConvNextV2Config(**sizes)), 32 if small else 224)


def swin_v2(small):
    sizes = {"image_size": 32, "embed_dim": 8, "depths": [2], "num_heads": [2], "window_size": 4} if small else {}
    config = hf.Swinv2Config(**sizes)
    return _vision(hf.Swinv2Model(config), config.image_size)


def clip_vision(small):
    config = hf.CLIPVisionConfig(**_TINY, image_size=64) if small else hf.CLIPVisionConfig()
    return _vision(hf.CLIPVisionModel(config), config.image_size)


def t5(small):
    sizes = {"d_model": 32, "d_kv": 8, "d_ff": 48, "num_layers": 1, "num_heads": 4, "vocab_size": 99} if small else {}
    config = hf.T5Config(**sizes)
    model = _WithKeywords(hf.T5ForConditionalGeneration(config), "input_ids", "decoder_input_ids")
    return model, (_tokens(config, 11), _tokens(config, 11 if small else 7))


def mixtral(small):
    sizes = (
        _TINY
        if small
        else {"hidden_size": 256, "intermediate_size": 512, "num_hidden_layers": 2, "num_attention_heads": 8}
    )
    config = hf.MixtralConfig(**sizes, num_key_value_heads=2, num_local_experts=4, vocab_size=99)
    return _text(hf.MixtralForCausalLM(config))


class _Residual(nn.Module):
    def __init__(self, channels_in, channels_out, time_features):
        super().__init__()
        self.first = nn.Sequential(
            nn.GroupNorm(4, channels_in), nn.SiLU(), nn.Conv2d(channels_in, channels_out, 3, padding=1)
        )
        self.time = nn.Linear(time_features, channels_out)
        self.skip = nn.Conv2d(channels_in, channels_out, 1)

    def forward(self, x, time):
        return self.first(x) + self.time(time)[:, :, None, None] + self.skip(x)


class _UNet(nn.Module):
    """A denoiser: time embedding, group norms, attention at the bottom, and a skip connection."""

    def __init__(self, width):
        super().__init__()
        self.width = width
        self.enter, self.leave = nn.Conv2d(3, width, 3, padding=1), nn.ConvTranspose2d(width, 3, 3, padding=1)
        self.down, self.up = nn.Conv2d(width, width, 3, stride=2, padding=1), nn.Upsample(scale_factor=2)
        self.attention = nn.MultiheadAttention(width, 2, batch_first=True)
        self.merge = _Residual(2 * width, width, width)

    def forward(self, x, step):
        angles = step[:, None] * torch.exp(-4 * torch.arange(self.width // 2) / self.width)
        time = torch.cat([angles.sin(), angles.cos()], dim=1)
        high = self.enter(x)
        low = self.down(high)
        tokens = low.flatten(2).transpose(1, 2)
        low = low + self.attention(tokens, tokens, tokens, need_weights=False)[0].transpose(1, 2).reshape(low.shape)
        return self.leave(self.merge(torch.cat([high, self.up(low)], dim=1), time))


def unet(small):
    return _UNet(8 if small else 64), (*_image(8 if small else 64), torch.tensor([17.0]))


class _Dlrm(nn.Module):
    def __init__(self, tables, rows, width):
        super().__init__()
        self.bags = nn.ModuleList(nn.EmbeddingBag(rows, width, mode="sum") for _ in range(tables))
        self.bottom = nn.Sequential(nn.Linear(13, width), nn.ReLU())
        self.top = nn.Sequential(nn.Linear(width + tables * (tables + 1) // 2, 1), nn.Sigmoid())
        self.register_buffer("pairs", torch.tril_indices(tables + 1, tables + 1, -1))

    def forward(self, dense, indices, offsets):
        bottom = self.bottom(dense)
        features = torch.stack([bottom, *(bag(each, offsets) for bag, each in zip(self.bags, indices, strict=True))], 1)
        products = features @ features.transpose(1, 2)
        return self.top(torch.cat([bottom, products[:, self.pairs[0], self.pairs[1]] / 16], dim=1))


def dlrm(small):
    tables, rows, batch = (2, 50, 5) if small else (8, 100_000, 128)
    offsets = torch.randint(0, 4 * batch, (batch,)).sort().values
    offsets[0] = 0
    return _Dlrm(tables, rows, 16), (torch.randn(batch, 13), torch.randint(0, rows, (tables, 4 * batch)), offsets)


BUILDERS = (resnet, vit, bert, gpt2, llama, mobilenet_v2, convnext_v2, swin_v2, clip_vision, t5, mixtral, unet, dlrm)
