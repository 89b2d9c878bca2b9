"""The llm tool: its steps compute what the stock model does, and cost what their caches make them cost."""

import copy
import json
from functools import partial

import pytest
import torch
import transformers

import togsim
from togsim_llm import Server, Study, load_config, model_without_weights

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
FAMILIES = {
    "llama": {},
    "gemma2": {"sliding_window": 4, "attn_logit_softcapping": 0.5},
    "mistral": {"sliding_window": 4},
    "gpt_oss": {"sliding_window": 4, "num_local_experts": 2, "num_experts_per_tok": 1},
}


@pytest.mark.parametrize("page_tokens", [None, 4])
@pytest.mark.parametrize("family", FAMILIES)
def test_a_prefill_and_a_decode_step_give_the_stock_models_logits(family: str, page_tokens: int | None) -> None:
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(family, **SMALL, **FAMILIES[family])
    stock = transformers.AutoModelForCausalLM.from_config(config, attn_implementation="eager").eval()
    server, tokens = Server(copy.deepcopy(stock), page_tokens), torch.randint(3, 50, (2, 10))
    table = page_tokens and torch.tensor([[4, 0, 2], [1, 5, 3]])
    with torch.no_grad():
        expected = stock(tokens).logits
        server.allocate(2, 9, table)
        prompt = server.logits(tokens[:, :9], torch.arange(9)[None])
        for cache in (module.kv_cache for module in server.modules() if hasattr(module, "kv_cache")):
            if table is None:
                cache.keys, cache.values = (torch.nn.functional.pad(x, (0, 0, 0, 1)) for x in cache.buffers())
            else:
                cache.slots = torch.cat([cache.slots, cache.slots[:, -1:] + 1], 1)
        step = server.logits(tokens[:, 9:], torch.tensor([[9]]))
    torch.testing.assert_close((prompt, step), (expected[:, 8], expected[:, 9]), rtol=1e-4, atol=1e-4)


def test_a_paged_cache_is_timed_by_its_block_table() -> None:
    server = Server(model_without_weights(transformers.LlamaConfig(**SMALL), torch.float32), page_tokens=2)
    target, layer = togsim.load_target("small32", {"dram_channels": 1}), server.model.model.layers[0].self_attn

    def attend(order: str) -> togsim.Report:
        server.allocate(1, 4096, Study(server, target, 1, order).pages(4096))
        inputs = (torch.ones(1, 4, 1, 8), None, 1.0)
        step = partial(layer.kv_cache.attend, cap=None, sinks=None)
        return togsim.run(step, *inputs, target=target, mode="timing").report

    ordered, shuffled = attend("sequential"), attend("shuffled")
    assert not any(kernel.seeded_indices for kernel in shuffled.kernels)
    assert shuffled.total.row_hit_rate < ordered.total.row_hit_rate
    assert shuffled.cycles > ordered.cycles


def config_file(folder, **settings):
    (folder / "config.json").write_text(json.dumps({"model_type": "llama"} | SMALL | settings), encoding="utf-8-sig")
    return str(folder)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"quantization_config": {"quant_method": "awq", "bits": 4}}, "quantised weights are not modelled"),
        ({"model_type": "deepseek_v3"}, "latent attention"),
        ({"tie_word_embedding": 1}, "has no tie_word_embedding, and the file leaves tie_word_embeddings at"),
        ({"model_type": "bert", "num_key_value_heads": None, "head_dim": None}, "attends in both directions"),
    ],
)
def test_a_config_is_never_timed_as_something_else(tmp_path, settings, message):
    with pytest.raises(togsim.Error, match=message):
        Server(model_without_weights(load_config(config_file(tmp_path, **settings)), torch.float32))


@pytest.mark.parametrize(
    ("settings", "windows"),
    [
        ({"model_type": "phimoe", "sliding_window": 4, "num_local_experts": 2}, {4}),
        ({"model_type": "stablelm"}, {None}),
        ({"rope_parameters": {"rope_type": "dynamic", "factor": 2.0, "rope_theta": 1e4}}, {None}),
    ],
)
def test_a_window_that_only_the_mask_knows(tmp_path, settings, windows):
    server = Server(model_without_weights(load_config(config_file(tmp_path, **settings)), torch.bfloat16))
    assert {module.kv_window for module in server.modules() if hasattr(module, "kv_window")} == windows
