"""A tiny model of each kind generates on Spike, with our state, the tokens that transformers does."""

import pytest
import torch
from families import FAMILIES, quantised_stock_and_server, stock_and_server

import togsim
from togsim_llm import FORMATS, Paging
from togsim_serving import Step

PROMPT, TOKENS = 6, 3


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
