"""Steps with our caches and scans compute what transformers' models do."""

import pytest
import torch
from families import FAMILIES, stock_and_server

from togsim_llm import Paging
from togsim_serving import Sequences, Step

# Three sequences: prefills of several lengths, a decode of unlike lengths beside a further chunk, and so on.
STEPS = [
    Step((Sequences(5, (5,)), Sequences(10, (10,)), Sequences(2, (2,)))),
    Step((Sequences(1, (6, 11)), Sequences(9, (11,))), padding=2),
    Step((Sequences(1, (7, 12, 12)),)),
    Step((Sequences(3, (10,)), Sequences(2, (14, 14)))),
]


def assert_logits_match(stock, server, steps, length):
    texts = torch.randint(3, 50, (3, length))
    expected = stock(texts, use_cache=False).logits
    for number, step in enumerate(steps):
        spans = [(context - group.tokens, context) for group in step.groups for context in group.contexts]
        row = [text[start:end] for text, (start, end) in zip(texts, spans, strict=False)]
        server.allocate(step, continues=number > 0)
        logits = server.logits(torch.cat([*row, torch.zeros(step.padding, dtype=torch.int64)])[None])
        wanted = torch.stack([each[end - 1] for each, (_, end) in zip(expected, spans, strict=False)])
        torch.testing.assert_close(logits, wanted, rtol=2e-3, atol=2e-3)


@pytest.mark.parametrize("paging", [None, Paging(4)])
@pytest.mark.parametrize("family", FAMILIES)
@torch.no_grad()
def test_mixed_steps_give_the_stock_models_logits(family, paging):
    assert_logits_match(*stock_and_server(family, paging), STEPS, 14)


@pytest.mark.parametrize("family", ["qwen3_5_text", "nemotron_h", "mamba"])
@torch.no_grad()
def test_scans_of_many_blocks(family):
    steps = [Step.alike(2, 140, 140), Step.alike(2, 259, 399), Step.alike(2, 1, 400)]
    assert_logits_match(*stock_and_server(family), steps, 400)


@pytest.mark.parametrize(
    ("family", "elements"),
    [
        ("llama", 2 * 102 * 32),
        ("mistral", 2 * 4 * 32),
        ("llama4_text", (2 + 102) * 32),
        ("deepseek_v3", 2 * 102 * (16 + 8)),
        ("qwen3_5_text", 102 * 32 + 3 * (2 * 16 + 24) + 4 * 8 * 6),
        ("mamba", 2 * (3 * 64 + 64 * 4)),
        ("gemma4_text", 4 * 32 + 102 * 64),
    ],
)
def test_a_decode_step_keeps_the_state_that_a_server_would(family, elements):
    _, server = stock_and_server(family)
    server.allocate(Step.alike(1, 1, 102))
    assert sum(tensor.nbytes for _, tensor in server.state()) == server.layout.held_bytes(1, 102) == 4 * elements
