"""The llm tool: its steps compute what the stock model does, and cost what their caches make them cost."""

import copy
import csv
import json
from functools import partial
from pathlib import Path

import pytest
import torch
import transformers

import togsim
from togsim.llm.cli import main
from togsim.llm.server import Server, model_without_weights
from togsim.llm.steps import Study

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
        slots = server.allocate(2, 9 if table is None else 10, table)
        prompt = server.logits(tokens[:, :9], torch.arange(9)[None], table if table is None else slots[:, :9])
        if table is None:
            for cache in (module.kv_cache for module in server.modules() if hasattr(module, "kv_cache")):
                cache.keys, cache.values = (torch.nn.functional.pad(x, (0, 0, 0, 1)) for x in cache.buffers())
        step = server.logits(tokens[:, 9:], torch.tensor([[9]]), slots)
    torch.testing.assert_close((prompt, step), (expected[:, 8], expected[:, 9]), rtol=1e-4, atol=1e-4)


def test_a_paged_cache_is_timed_by_its_block_table() -> None:
    server = Server(model_without_weights(transformers.LlamaConfig(**SMALL), torch.float32), page_tokens=2)
    target, layer = togsim.load_target("small32", {"dram_channels": 1}), server.model.model.layers[0].self_attn

    def attend(order: str) -> togsim.Report:
        slots = server.allocate(1, 4096, Study(server, target, 1, order).pages(4096))
        inputs = (torch.ones(1, 4, 1, 8), slots, None, 1.0)
        step = partial(layer.kv_cache.attend, cap=None, sinks=None)
        return togsim.run(step, *inputs, target=target, mode="timing").report

    ordered, shuffled = attend("sequential"), attend("shuffled")
    assert not any(kernel.seeded_indices for kernel in shuffled.kernels)
    assert shuffled.total.row_hit_rate < ordered.total.row_hit_rate
    assert shuffled.cycles > ordered.cycles


def test_the_command(tmp_path: Path, capfd: pytest.CaptureFixture[str]) -> None:
    config = json.dumps(SMALL | {"model_type": "llama", "num_hidden_layers": 1})
    (tmp_path / "config.json").write_text(config, encoding="utf-8-sig")
    options = ["--target", "small32", "--dtype", "fp32", "--decode", "1k,2k", "--json", "--out", str(tmp_path)]
    assert main([str(tmp_path), *options]) == 0
    short, long = json.loads(capfd.readouterr().out)
    assert long["time_ms"] > short["time_ms"]
    # Each further token of context has 2 heads of 8 keys and 8 values, which are read once and not written.
    assert long["dram_read_bytes"] - short["dram_read_bytes"] == pytest.approx(1024 * 2 * 16 * 4, rel=0.05)
    assert long["dram_write_bytes"] == short["dram_write_bytes"]
    kernels = json.loads((tmp_path / "decode_1024.json").read_text())["kernels"]
    assert sum("copy_" in kernel["ops"] or "slice_scatter" in kernel["ops"] for kernel in kernels) == 2
    assert [row["context"] for row in csv.DictReader((tmp_path / "llm.csv").open())] == ["1024", "2048"]
    assert (tmp_path / "llm.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("config", "options", "message"),
    [
        (None, [], "config.json: no such file"),
        ('{\n"model_type": llama}', [], "config.json:2: not valid JSON"),
        ("{}", [], 'needs a "model_type"'),
        ('{"model_type": "lama"}', [], "cannot load this config"),
        ('{"model_type": "vit"}', [], "no causal language model"),
        ('{"model_type": "mamba", "num_hidden_layers": 1}', [], "cannot be given a KV cache"),
        (json.dumps(SMALL | {"model_type": "llama"}), ["--page-tokens=4", "--block-table=t.json"], "1 lists of 512"),
    ],
)
def test_refusals(
    config: str | None, options: list, message: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch, capfd
) -> None:
    monkeypatch.chdir(tmp_path)
    Path("t.json").write_text("[[0, 1]]")
    if config is not None:
        Path("config.json").write_text(config)
    assert main(["config.json", *options]) == 2
    assert message in capfd.readouterr().err
