"""A tiny model of each kind generates on Spike, with our state, the tokens that transformers does."""

import pytest
import torch
from families import FAMILIES, quantised_stock_and_server, stock_and_server

import togsim
from togsim_llm import FORMATS, Paging
from togsim_serving import Sequences, Step

PROMPT, TOKENS = 10, 3


@pytest.mark.parametrize(("family", "paging"), [*((family, None) for family in FAMILIES), ("mistral", Paging(4))])
def test_greedy_tokens(family, paging):
    assert_same_tokens(*stock_and_server(family, paging))


def test_greedy_tokens_with_quantised_weights():
    assert_same_tokens(*quantised_stock_and_server("gpt_oss", FORMATS["nvfp4"]))


def assert_same_tokens(stock, server):
    tokens = torch.randint(3, 50, (1, PROMPT))
    expected = stock.generate(
        tokens,
        max_new_tokens=TOKENS,
        do_sample=False,
        eos_token_id=[],
        return_dict_in_generate=True,
        output_logits=True,
    )
    for number, wanted in enumerate(expected.logits):
        server.allocate(Step.alike(1, tokens.shape[1], PROMPT + number), continues=number > 0)
        logits = togsim.run(server.logits, tokens, target="small32", mode="functional").outputs
        torch.testing.assert_close(logits, wanted, rtol=2e-3, atol=2e-3)
        tokens = logits.argmax(-1, keepdim=True)
        assert tokens.item() == expected.sequences[0, PROMPT + number]


@pytest.mark.parametrize("family", ["gpt_oss", "deepseek_v3", "qwen3_5_text"])
@torch.no_grad()
def test_decodes_of_unlike_lengths_beside_a_further_chunk(family):
    stock, server = stock_and_server(family)
    texts = torch.randint(3, 50, (3, 8))
    server.allocate(Step((Sequences(2, (2,)), Sequences(7, (7,)), Sequences(3, (3,)))))
    server.logits(torch.cat([texts[0, :2], texts[1, :7], texts[2, :3]])[None])
    server.allocate(Step((Sequences(1, (3, 8)), Sequences(5, (8,))), padding=1), continues=True)
    tokens = torch.cat([texts[0, 2:3], texts[1, 7:], texts[2, 3:], texts[0, :1]])[None]
    logits = togsim.run(server.logits, tokens, target="small32", mode="functional").outputs
    torch.testing.assert_close(logits, stock(texts).logits[[0, 1, 2], [2, 7, 7]], rtol=2e-3, atol=2e-3)
