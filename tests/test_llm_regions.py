"""The llm tool's decoder layers reach the graph IR as regions."""

import pytest
import torch
import transformers

import togsim
from togsim_executor import Mode, Observer
from togsim_graph_ir import parse_graph
from togsim_llm import Server, model_without_weights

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
def test_layers_that_do_the_same_are_one_region_and_take_the_kernels_of_any_other(family: str) -> None:
    config = transformers.AutoConfig.for_model(family, **SIZES, **FAMILIES[family])
    server, graphs = Server(model_without_weights(config, torch.float32)), []

    class Keeper(Observer):
        def loaded(self, imported, optimised, program) -> None:
            graphs.append(parse_graph(imported))

    server.allocate(1, 16)
    session = togsim.Session(togsim.load_target("small8"), Mode.COMPILE, observers=[Keeper()])
    session.call(server, (torch.zeros(1, 1, dtype=torch.int64), torch.tensor([[15]])), (__file__, 1))
    (graph,) = graphs
    assert len(graph.regions) == len(set(getattr(config, "layer_types", [0])))
    products = [kernel.module for kernel in session.report().kernels if kernel.module.endswith("down_proj")]
    assert products == [f"model.model.layers.{number}.mlp.down_proj" for number in range(4)]
