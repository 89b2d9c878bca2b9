"""`serve` against `llm`, and against its own replays."""

import csv
import json

import pytest

from togsim_command import main

CONFIG = {"model_type": "llama", "hidden_size": 512, "intermediate_size": 1024, "num_hidden_layers": 2}
CONFIG |= {"num_attention_heads": 4, "num_key_value_heads": 2, "vocab_size": 512}


@pytest.fixture
def command(tmp_path, capfd):
    (tmp_path / "config.json").write_text(json.dumps(CONFIG))

    def run(tool, *options):
        assert main([tool, str(tmp_path), "--json", *map(str, options)]) == 0
        return json.loads(capfd.readouterr().out)

    return run


@pytest.mark.parametrize("paging", [(), ("--page-tokens=16",)])
def test_an_idle_server_takes_the_times_of_llm(command, paging):
    prefill, decode = command("llm", "--prefill=300", "--decode=304", *paging)
    served = command("serve", "--rate=1", "--requests=3", "--prompt-tokens=300", "--output-tokens=8", *paging)
    assert served["ttft_ms"]["p50"] == pytest.approx(prefill["time_ms"], rel=0.05)
    assert served["tpot_ms"]["p50"] == pytest.approx(decode["time_ms"], rel=0.05)


def test_under_load_with_a_small_cache(command, tmp_path):
    rows = "".join(f"{number * 1e-5:f},{40 + 37 * number % 300},{20 + 53 * number % 200}\n" for number in range(60))
    (tmp_path / "trace.csv").write_text("arrived_at,num_prefill_tokens,num_decode_tokens\n" + rows)
    options = ("--trace", tmp_path / "trace.csv", "--rate=100,100000", "--step-tokens=128", "--set=dram_rows=32")
    light, heavy = command("serve", *options, "--replays=4", "--out", tmp_path / "out")
    assert heavy["preemptions"] > light["preemptions"] and heavy["peak_cache_bytes"] <= heavy["cache_bytes"]
    assert heavy["replay"]["mean_error"] <= 0.05
    produced = [row["output_tokens"] for row in csv.DictReader((tmp_path / "out/requests.csv").open())]
    assert produced == [line.split(",")[2] for line in rows.split()] * 2
    assert all((tmp_path / "out" / name).read_bytes().startswith(b"\x89PNG") for name in ("serve.png", "load.png"))
