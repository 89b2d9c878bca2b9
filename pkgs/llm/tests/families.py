"""Tiny random models of each kind of attention and state."""

import copy

import torch
import transformers

from togsim_llm import Scheme, Server

SMALL = {
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 8,
    "vocab_size": 50,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 2,
    "initializer_range": 0.3,
}
_LATENT = {"kv_lora_rank": 16, "q_lora_rank": 24, "qk_rope_head_dim": 8, "qk_nope_head_dim": 12, "v_head_dim": 10}
_DELTA = {"linear_num_key_heads": 2, "linear_num_value_heads": 4, "linear_key_head_dim": 8, "linear_value_head_dim": 6}
_E2M1 = (0, 0.5, 1, 1.5, 2, 3, 4, 6)
FAMILIES = {
    "llama": {},
    "gemma2": {"sliding_window": 4, "attn_logit_softcapping": 0.5},
    "mistral": {"sliding_window": 4},
    "gpt_oss": {"sliding_window": 4, "num_local_experts": 4, "num_experts_per_tok": 2},
    "deepseek_v3": _LATENT
    | {"num_key_value_heads": 4, "first_k_dense_replace": 1, "moe_intermediate_size": 16, "n_routed_experts": 8}
    | {"n_group": 2, "topk_group": 1, "num_experts_per_tok": 2},
    "llama4_text": {"attention_chunk_size": 4, "no_rope_layers": [1, 0], "floor_scale": 3, "attn_scale": 0.5}
    | {"num_local_experts": 4, "intermediate_size_mlp": 48},
    "qwen3_5_text": _DELTA | {"layer_types": ["linear_attention", "full_attention"]},
    "nemotron_h": {"hybrid_override_pattern": "M*E", "mamba_num_heads": 4, "mamba_head_dim": 6, "n_groups": 2}
    | {"ssm_state_size": 8, "chunk_size": 4, "num_hidden_layers": 3, "n_routed_experts": 4}
    | {"moe_intermediate_size": 16, "moe_shared_expert_intermediate_size": 16},
    "mamba": {"state_size": 4, "intermediate_size": 64, "tie_word_embeddings": False},
    "lfm2": {"layer_types": ["conv", "full_attention"], "block_multiple_of": 8},
    "gemma4_text": {"num_hidden_layers": 4, "num_kv_shared_layers": 2, "sliding_window": 4, "global_head_dim": 16}
    | {"layer_types": ["sliding_attention", "full_attention"] * 2}
    | {"vocab_size_per_layer_input": 50, "hidden_size_per_layer_input": 8},
}


def config_of(family, **settings):
    return transformers.AutoConfig.for_model(family, **SMALL | FAMILIES.get(family, {}) | settings)


def stock_and_server(family, paging=None, **options):
    torch.manual_seed(0)
    stock = transformers.AutoModelForCausalLM.from_config(config_of(family), attn_implementation="eager").eval()
    return stock, Server(copy.deepcopy(stock), paging, **options)


def quantised_stock_and_server(family, format, **options):
    """The server gets random codes, and the stock model the weights that those stand for."""
    stock, server = stock_and_server(family, scheme=Scheme(((("Linear",), format),)), **options)
    for name, layer in server.model.named_modules():
        if hasattr(layer, "codes"):
            weight = _fill(layer, format)
            owner, _, leaf = name.rpartition(".")
            experts = stock.get_submodule(owner)
            if hasattr(experts, "is_transposed"):
                getattr(experts, leaf).data = weight.mT.contiguous() if experts.is_transposed else weight
            else:
                stock.get_submodule(name).weight.data = weight
    return stock, server


def _fill(layer, format):
    if format.kind.endswith("4"):
        codes = layer.codes.random_(256).long()
        table = torch.arange(16.0) - 8 if format.kind == "int4" else torch.tensor([*_E2M1, *(-x for x in _E2M1)])
        numbers = table[torch.stack([codes % 16, codes // 16], -1).flatten(-2)]
    else:
        numbers = layer.codes.copy_(torch.randn(layer.codes.shape) * 4).float()
    rows, groups = torch.arange(numbers.shape[-2])[:, None] // layer.rows, torch.arange(numbers.shape[-1])
    groups = groups // (format.group or len(groups))
    if format.has_zero_points:
        numbers = numbers + 8 - layer.zero_points.random_(6, 10)[..., rows, groups]
    weight = numbers * layer.scales.copy_(2.0 ** torch.randint(-5, -2, layer.scales.shape)).float()[..., rows, groups]
    return weight * layer.tensor_scale.fill_(0.75) if format.kind == "nvfp4" else weight
