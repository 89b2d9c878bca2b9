"""Quantised configs give each matrix its format, and the formats stand for the right weights."""

import json

import pytest
import torch
from attrs import evolve
from families import SMALL, quantised_stock_and_server, stock_and_server

import togsim
from togsim_llm import FORMATS, Options, Study, load_config
from togsim_serving import Step

VARIANTS = {
    "blocks": evolve(FORMATS["fp8"], group=16, rows=32),
    "zero_points": evolve(FORMATS["int4"], group=32, has_zero_points=True),
}


def logits(stock, server):
    """Ours and the stock model's, of a decode step after a prefill."""
    tokens = torch.randint(3, 50, (1, 7))
    server.allocate(Step.alike(1, 6, 6))
    server.logits(tokens[:, :6])
    server.allocate(Step.alike(1, 1, 7), continues=True)
    return server.logits(tokens[:, 6:]), stock(tokens).logits[:, -1]


@pytest.mark.parametrize("name", FORMATS | VARIANTS)
@torch.no_grad()
def test_formats(name):
    both = quantised_stock_and_server("gpt_oss", (FORMATS | VARIANTS)[name])
    torch.testing.assert_close(*logits(*both), rtol=2e-3, atol=2e-3)


@pytest.mark.parametrize(("name", "dtype"), [("fp8", torch.float8_e4m3fn), ("int8", torch.int8)])
@torch.no_grad()
def test_narrow_activations_and_caches_round_a_little(name, dtype):
    activations = quantised_stock_and_server("llama", evolve(FORMATS[name], narrow_activations=True))
    for both in (activations, stock_and_server("llama", cache_dtype=dtype)):
        ours, exact = logits(*both)
        assert 1e-4 < (ours - exact).norm() / exact.norm() < (0.3 if name == "fp8" else 0.1)


def compressed(weights, **settings):
    groups = {"group_0": {"targets": ["Linear"], "weights": weights}}
    return {"quant_method": "compressed-tensors", "config_groups": groups} | settings


# The bytes of a query projection, of a layer's experts' down projections and of the head; and those of a cached token.
WIDE = 64 * 64 * 2, 2 * 64 * 128 * 2, 50 * 64 * 2, 2 * 2 * 32 * 2


@pytest.mark.parametrize(
    ("quantisation", "options", "changed"),
    [
        ({"quant_method": "fp8", "weight_block_size": [32, 32]}, {}, {0: 4096 + 4 * 4, 1: 16384 + 512 * 2}),
        ({"quant_method": "fp8", "ignored_layers": ["model.layers.0.self_attn.q_proj"]}, {}, {1: 16384 + 128 * 4}),
        (
            {"quant_method": "awq", "group_size": 32, "modules_to_not_convert": ["down"]},
            {},
            {0: 2432, 1: 8192 + 512 * 3},
        ),
        ({"quant_method": "gptq", "bits": 8, "group_size": -1, "dynamic": {"-:.*w2": {}}}, {}, {0: 4096 + 64 * 2}),
        ({"quant_method": "mxfp4", "modules_to_not_convert": ["model.layers.*.self_attn"]}, {}, {1: 8192 + 512}),
        (
            {"quant_algo": "NVFP4", "exclude_modules": ["*.mlp.*"], "kv_cache_quant_algo": "FP8"},
            {},
            {0: 2048 + 256 + 2, 3: 128},
        ),
        (compressed({"num_bits": 4, "group_size": 64}, ignore=["re:.*layers"]), {}, {2: 1600 + 50 * 2}),
        (compressed({"num_bits": 8, "type": "float"}, kv_cache_scheme={"num_bits": 8}), {"weights": "bf16"}, {3: 128}),
        ({"quant_method": "hqq"}, {"weights": "int4", "kv_dtype": "int8"}, {0: 2048 + 128, 1: 8192 + 256, 3: 128}),
    ],
)
def test_sizes(tmp_path, quantisation, options, changed):
    sizes = {"hidden_size": 64, "head_dim": 16, "intermediate_size": 128, "num_local_experts": 2}
    config = SMALL | sizes | {"model_type": "mixtral", "quantization_config": quantisation}
    if "quant_algo" in quantisation:
        (tmp_path / "hf_quant_config.json").write_text(json.dumps({"quantization": config.pop("quantization_config")}))
    (tmp_path / "config.json").write_text(json.dumps(config))
    server = Study(load_config(str(tmp_path)), togsim.load_target("small8"), Options(**options)).server
    names = "layers.0.self_attn.q_proj", "layers.0.mlp.experts.down_proj", "lm_head"
    found = [sum(x.nbytes for key, x in server.state_dict().items() if name in key) for name in names]
    assert [*found, server.layout.held_bytes(1, 1)] == [changed.get(place, size) for place, size in enumerate(WIDE)]
