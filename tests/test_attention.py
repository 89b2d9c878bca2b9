"""Attention's backward pass and `flex_attention` give PyTorch's values, and keep the scores out of DRAM."""

import pytest
import torch
import torch.nn.functional as F
from support import TIGHT, check, normal, without
from torch.nn.attention.flex_attention import create_block_mask, flex_attention

import togsim

SMALL = togsim.load_target("small8")
SLOPES, DOCUMENTS = normal(4), torch.arange(70) // 25


def heads(batch, count, shared, length):
    return [normal(batch, each, length, 8, seed=seed) for seed, each in enumerate((count, shared, shared))]


def windowed(b, h, i, j):
    return (i >= j) & (i - j < 16)


FLEX = {
    "plain": (None, None),
    "window": (None, windowed),
    "documents": (None, lambda b, h, i, j: DOCUMENTS[i] == DOCUMENTS[j]),
    "a mask for each head": (None, lambda b, h, i, j: i + b >= j + 9 * h),
    "soft cap, with blind queries": (lambda s, b, h, i, j: torch.tanh(s / 2) * 2, lambda b, h, i, j: i > j + 3),
    "slopes": (lambda s, b, h, i, j: s + SLOPES[h] * (j - i) / 8, windowed),
}


@pytest.mark.filterwarnings("ignore:flex_attention called without")
@pytest.mark.parametrize("case", FLEX)
def test_flex_attention(case):
    change, mask = FLEX[case]
    blocks = mask and create_block_mask(mask, 2, 4, 70, 70, device="cpu")
    check(lambda *qkv: flex_attention(*qkv, change, blocks, enable_gqa=True), *heads(2, 4, 2, 70), target=SMALL)


def test_flex_attention_skips_what_its_mask_hides():
    def timed(mask):
        blocks = mask and create_block_mask(mask, None, None, 512, 512, device="cpu")
        model = lambda *qkv: flex_attention(*qkv, block_mask=blocks)  # noqa: E731
        return togsim.run(model, *heads(1, 1, 1, 512), target=SMALL, mode="timing").report

    assert all(kernel.macs for kernel in timed(windowed).kernels)
    assert timed(windowed).cycles < 0.4 * timed(None).cycles


def gradients(attend, inputs):
    leaves = [each.clone().requires_grad_() for each in inputs]
    attend(*leaves).backward(normal(*inputs[0].shape, seed=7))
    return [each.grad for each in leaves]


HIDDEN = torch.arange(40)[:, None] < torch.arange(40) + 2
OPTIONS = {
    "causal": {"is_causal": True},
    "blind queries": {"attn_mask": ~HIDDEN},
    "a mask of the least number": {"attn_mask": HIDDEN * torch.finfo(torch.float32).min},
}


@pytest.mark.parametrize("case", OPTIONS)
def test_the_gradients_of_attention(case):
    def attend(*qkv):
        return F.scaled_dot_product_attention(*qkv, enable_gqa=True, **OPTIONS[case])

    inputs = heads(1, 4, 2, 40)
    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
        expected = gradients(attend, inputs)
    with togsim.Simulator(TIGHT):
        got = gradients(torch.compile(attend, backend="togsim"), inputs)
    torch.testing.assert_close(got, expected, rtol=1e-4, atol=1e-5)


def test_the_backward_pass_keeps_its_scores_on_chip():
    def attend(*qkv):
        return F.scaled_dot_product_attention(*qkv, is_causal=True)

    inputs = [normal(1, 2, 512, 32, seed=seed) for seed in range(3)]
    with togsim.Simulator(togsim.load_target("small32", {"dram_channels": 2})) as sim:
        got = gradients(torch.compile(attend, backend="togsim"), inputs)
    torch.testing.assert_close(got, gradients(attend, inputs), rtol=1e-4, atol=1e-5)
    assert sum(kernel.timing.write_bytes for kernel in sim.report.kernels) < 512 * 512 * 4


def _by_tokens(pool, table):
    """Of a pool of pages x tokens x heads x features."""
    return pool[table].flatten(1, 2).transpose(1, 2)


def _paged(queries: int, context: int, written_out: bool = False):
    def model(q, keys, values, table):
        k, v = (_by_tokens(pool, table)[:, :, :context].to(q.dtype) for pool in (keys, values))
        if written_out:
            return (q.reshape(len(q), 2, -1, 8) @ k.mT).softmax(-1) @ v
        return F.scaled_dot_product_attention(q, k, v, is_causal=queries > 1, enable_gqa=True)

    table = torch.randperm(90, generator=torch.Generator().manual_seed(0))[:72].view(3, 24)
    return model, normal(3, 4, queries, 8), normal(90, 4, 2, 8, seed=1), normal(90, 4, 2, 8, seed=2), table


@pytest.mark.parametrize(
    ("queries", "context", "written_out", "settings"),
    [
        (1, 96, False, {}),
        (1, 93, False, {}),
        (1, 96, True, {}),
        (1, 93, False, {"num_cores": 4}),
        (1, 96, False, {"sa_rows": 7, "sa_cols": 6}),
        (20, 96, False, {}),
    ],
)
def test_attention_gathers_its_pages(queries: int, context: int, written_out: bool, settings: dict) -> None:
    model, q, *others = _paged(queries, context, written_out)
    report = check(model, q, *others, target=without("memory_spaces", target=togsim.load_target("small8", settings)))
    # A copy of the keys alone would take 18,432 bytes.
    assert report.total.write_bytes < q.nbytes + 9000


def test_attention_gathers_narrow_pages() -> None:
    model, q, keys, values, table = _paged(1, 96)
    q, keys, values = (each.repeat(1, 1, 1, 8) for each in (q, keys, values))
    pools = (each.to(torch.float8_e4m3fn) for each in (keys, values))
    report = check(model, q.bfloat16(), *pools, table, target=without("memory_spaces", target="small32"))
    assert report.total.write_bytes < 4000


def test_a_page_beyond_the_pool_is_an_error() -> None:
    *inputs, table = _paged(1, 96)
    table[1, 5] = 90
    with pytest.raises(togsim.Error, match="90"):
        togsim.run(*inputs, table, target=without("memory_spaces"))


def test_pages_are_timed_without_their_table() -> None:
    *inputs, table = _paged(1, 96)
    known, drawn = (togsim.run(*inputs, each, target=SMALL, mode="timing").report for each in (table, table.to("meta")))
    assert len(drawn.kernels) == len(known.kernels) == 2 and drawn.kernels[1].seeded_indices
    assert drawn.cycles == pytest.approx(known.cycles, rel=0.1)


def test_paged_attention_can_be_autotuned() -> None:
    tuned = togsim.load_target(SMALL, {"codegen_mapping_strategy": "autotune", "codegen_autotune_seconds": 1})
    assert len(check(*_paged(1, 96), target=tuned).kernels) == 2


@pytest.mark.parametrize("keys", [1040, 2049, 2056])
def test_any_number_of_keys_has_small_tiles(keys: int) -> None:
    def cycles(length):
        q, k, v = (torch.empty(1, 2, each, 64, device="meta") for each in (17, length, length))
        return togsim.run(F.scaled_dot_product_attention, q, k, v, target=SMALL, mode="timing").report.cycles

    assert cycles(keys) / keys < 1.2 * cycles(1024) / 1024
