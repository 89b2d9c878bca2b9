"""The `llm` command."""

import csv
import json
from pathlib import Path

import pytest

from togsim_command.llm import main

SMALL = {
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "num_hidden_layers": 2,
    "vocab_size": 50,
}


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
        ('{"model_type": "rwkv", "num_hidden_layers": 2}', [], "cannot be given a KV cache"),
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
