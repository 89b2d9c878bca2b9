"""Configs are read as they are shipped, or refused, and steps cost what their caches and routes make them cost."""

import json

import pytest
import torch
from families import FAMILIES, SMALL, config_of

import togsim
from togsim_llm import Options, Paging, Routing, Study, load_config
from togsim_serving import Reach, Step

TARGET = togsim.load_target("small32")


def study_of(folder, settings, options=None):
    (folder / "config.json").write_text(json.dumps({"model_type": "llama"} | SMALL | settings), encoding="utf-8-sig")
    return Study(load_config(str(folder)), TARGET, options)


def test_a_paged_cache_is_timed_by_its_block_table() -> None:
    target = togsim.load_target("small32", {"dram_channels": 1})

    def read(order: str) -> togsim.Report:
        server = Study(config_of("llama"), target, Options(dtype="float32", paging=Paging(2, order))).server
        server.allocate(Step.alike(1, 1, 4096))
        (group,) = next(iter(server.caches.values())).groups
        return togsim.run(lambda: group.read()[0].sum(2), target=target, mode="timing").report

    ordered, shuffled = read("sequential"), read("shuffled")
    assert not any(kernel.seeded_indices for kernel in shuffled.kernels)
    assert shuffled.total.row_hit_rate < ordered.total.row_hit_rate
    assert shuffled.cycles > ordered.cycles


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"quantization_config": {"quant_method": "bitsandbytes"}}, "the method 'bitsandbytes' is not modelled"),
        ({"quantization_config": {"quant_method": "gptq", "bits": 3}}, "an integer of 3 bits is not modelled"),
        ({"quantization_config": {"quant_method": "awq", "group_size": 0}}, "0 is no size of a group"),
        ({"tie_word_embedding": 1}, "has no tie_word_embedding, and the file leaves tie_word_embeddings at"),
        ({"model_type": "bert", "num_key_value_heads": None, "head_dim": None}, "attends in both directions"),
        ({"model_type": "deepseek_v32"}, "layers of deepseek_sparse_attention are not modelled"),
        ({"model_type": "jetmoe"}, "the experts of a jetmoe model"),
        ({"model_type": "mine", "architectures": ["Mine"]}, "no model of type mine and no class Mine"),
        ({"vocab_size": 1 << 28}, r"needs 32.0 GiB of DRAM, and target small32 has 16.0 GiB.* dram_rows to"),
    ],
)
def test_a_config_is_never_timed_as_something_else(tmp_path, settings, message):
    with pytest.raises(togsim.Error, match=message):
        study_of(tmp_path, settings).require_room()


@pytest.mark.parametrize(
    ("settings", "reach"),
    [
        ({"model_type": "phimoe", "sliding_window": 4, "num_local_experts": 2}, Reach(window=4)),
        ({"model_type": "stablelm"}, Reach()),
        ({"rope_parameters": {"rope_type": "dynamic", "factor": 2.0, "rope_theta": 1e4}}, Reach()),
    ],
)
def test_a_window_that_only_the_mask_knows(tmp_path, settings, reach):
    assert [each for each, _ in study_of(tmp_path, settings).server.layout.token_bytes] == [reach]


def test_a_configs_own_code_is_not_run(tmp_path):
    (tmp_path / "own.py").write_text("raise SystemExit")
    own = {"model_type": "kimi_k2", "architectures": ["DeepseekV3ForCausalLM"], "auto_map": {"AutoConfig": "own.C"}}
    study = study_of(tmp_path, FAMILIES["deepseek_v3"] | own)
    assert type(study.server.model).__name__ == "DeepseekV3ForCausalLM" and "kimi_k2" in study.notes[0]


def test_the_text_model_of_a_multimodal_config(tmp_path):
    study = study_of(tmp_path, {"model_type": "qwen3_vl", "text_config": SMALL, "tie_word_embeddings": True})
    assert study.server.layout.token_bytes == ((Reach(), 2 * 2 * 16 * 2),) and "Only the text model" in study.notes[0]
    assert study.server.model.lm_head.weight is study.server.model.model.embed_tokens.weight


def test_drawn_routes_follow_their_law():
    def routes(law, tokens):
        return next(Routing.read(law).routes(tokens, 1, 64, 2))

    assert len(routes("uniform", 32).unique()) == round(64 * (1 - (62 / 64) ** 32))
    uniform, zipf = (routes(law, 8192).flatten().bincount().sort(descending=True).values for law in ("uniform", "zipf"))
    assert uniform[0] < 1.6 * uniform[-1] and zipf[3] / zipf[15] == pytest.approx(4, rel=0.2)
    assert not torch.eq(*routes("zipf:3", 100).T).any()


def test_whole_floats_are_routes_and_pages(tmp_path):
    (file := tmp_path / "numbers.json").write_text("[[3.0, 0.0], [1, 2e0]]")
    assert repr(Routing.read(str(file)).recorded[0]) == repr(Paging.read(16, str(file)).table) == "((3, 0), (1, 2))"


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("[[3, 0], [1, 2.5]]", "expert 1 of token 1 is 2.5"),
        ("[[[3, 0]], [[NaN, 2]]]", "expert 0 of token 0 of layer 1 is NaN"),
        ('[["3", 0]]', 'expert 0 of token 0 is "3"'),
        ("[[], [[3, 0]]]", "layer 0 has no tokens"),
        ("[3, 0]", "token 0 is 3, and must be a list of experts"),
        ('{"routes": []}', "the file is {"),
    ],
)
def test_a_fault_in_the_routes_is_placed(tmp_path, text, fault):
    (file := tmp_path / "routes.json").write_text(text)
    with pytest.raises(togsim.Error, match=fault):
        Routing.read(str(file))


def test_routing_without_experts_is_noted(tmp_path):
    assert "--routing has no effect" in study_of(tmp_path, {}, Options(routing=Routing.read("zipf"))).notes[0]


def test_a_step_reads_the_experts_that_the_file_names(tmp_path):
    settings = {"model_type": "mixtral", "num_local_experts": 8, "num_experts_per_tok": 1, "intermediate_size": 1024}

    def study(routes):
        (tmp_path / "routes.json").write_text(json.dumps(routes))
        return study_of(tmp_path, settings, Options(routing=Routing.read(str(tmp_path / "routes.json"))))

    report = study([[[5], [5]], [[0], [7]]]).step(Step.alike(2, 1, 8))
    assert report.total.read_bytes // (3 * 32 * 1024 * 2) == 3
    assert len(report.notes) == 1 and "routes.json records" in report.notes[0]
    with pytest.raises(togsim.Error, match=r"token 1 of layer 0 has the experts \[8\]"):
        study([[5], [8]])
