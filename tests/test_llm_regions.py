"""The llm tool's decoder layers reach the graph IR as regions."""

import pytest
import torch
import transformers

import togsim
from togsim_graph_ir import parse_graph
from togsim_llm import Options, Study
from togsim_serving import Step

SIZES = {
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 4,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 8,
    "vocab_size": 50,
}
FAMILIES = {"llama": {}, "gemma2": {"sliding_window": 4, "attn_logit_softcapping": 0.5}}


@pytest.mark.parametrize("family", FAMILIES)
def test_layers_that_do_the_same_are_one_region_and_take_the_cycles_of_one_graph(family: str) -> None:
    config = transformers.AutoConfig.for_model(family, **SIZES, **FAMILIES[family])
    target = togsim.load_target("small8")
    study = Study(config, target, Options(dtype="float32"))
    # The trace that this leaves serves the other length.
    study.recording(Step.alike(1, 1, 24))
    (call,) = study.recording(Step.alike(1, 1, 16)).calls
    graph = parse_graph(call.graph)
    layers = [step.region for step in graph.steps if any(each.endswith("down_proj") for each in step.modules)]
    assert len(layers) == 4 and len(set(layers)) == len(set(getattr(config, "layer_types", [0])))
    report = study.step(Step.alike(1, 1, 16))
    products = [kernel.module for kernel in report.kernels if kernel.module.endswith("down_proj")]
    assert products == [f"model.model.layers.{number}.mlp.down_proj" for number in range(4)]
    if family == "llama":
        server = Study(config, target, Options(dtype="float32")).server
        server.allocate(Step.alike(1, 1, 16))
        whole = togsim.run(server, torch.zeros(1, 1, dtype=torch.int64), target=target, mode="timing").report
        assert report.macs == whole.macs and not report.notes
        assert whole.cycles * 0.98 <= report.cycles <= whole.cycles * 1.15
