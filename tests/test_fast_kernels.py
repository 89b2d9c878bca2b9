"""Kernels that skip or rearrange work give PyTorch's values, and do skip or rearrange it."""

import json
import math

import pytest
import torch
import torch.nn.functional as F
from support import TIGHT, check, normal, tensors_in, whole, without

import togsim

SMALL = togsim.load_target("small8")
SLOW_DRAM = togsim.load_target(TIGHT, {"dram_type": "simple", "dram_bandwidth_gbps_total": 8})
attend = F.scaled_dot_product_attention


def kinds(report: togsim.Report) -> list[str]:
    return [kernel.mapping["key"].split("_")[0] for kernel in report.kernels]


def heads(queries: int, keys: int, count: int = 2, width: int = 8) -> list[torch.Tensor]:
    return [normal(1, count, length, width, seed=seed) for seed, length in enumerate((queries, keys, keys))]


NARROW = {
    "gemm": (lambda a, b, c: torch.addmm(c, a, b).relu(), normal(37, 45), normal(45, 29), normal(29)),
    "convolution": (lambda x, w: F.conv2d(x, w, padding=1), normal(2, 11, 6, 7), normal(13, 11, 3, 3)),
    "attention": (lambda *qkv: attend(*qkv, is_causal=True), *heads(29, 29, width=12)),
    "checked index": (
        lambda a, b, rows, at: a @ b + rows[at],
        normal(9, 45),
        normal(45, 29),
        normal(4, 29),
        whole(0, 4, 9),
    ),
    "fused reduction": (lambda a, b: (a @ b).amax(1), normal(2, 40, 19), normal(2, 19, 21)),
}


@pytest.mark.parametrize(("rows", "columns"), [(7, 7), (3, 6)])
@pytest.mark.parametrize("case", NARROW)
def test_an_array_may_be_narrower_than_the_lanes(case: str, rows: int, columns: int) -> None:
    report = check(*NARROW[case], target=togsim.load_target(SMALL, {"sa_rows": rows, "sa_cols": columns}))
    (tiles,) = (each.mapping["parameters"] for each in report.kernels if each.macs)
    assert tiles["TILE_K"] > rows or tiles["TILE_N"] > columns


def test_one_cell_less_is_no_cliff() -> None:
    narrow, full = (
        check(torch.mm, normal(256, 248), normal(248, 248), target=togsim.load_target("small32", sides))
        for sides in ({"sa_rows": 31, "sa_cols": 31}, {})
    )
    assert narrow.cycles < 1.5 * full.cycles


def banded(behind: int, ahead: int, additive: bool = False):
    def model(q, k, v):
        distance = torch.arange(q.shape[2])[:, None] - torch.arange(k.shape[2])
        mask = (distance <= behind) & (distance >= -ahead)
        return attend(q, k, v, torch.where(mask, 0.0, -math.inf) if additive else mask)

    return model


# The most of an unmasked kernel's array time that it may take, the program, and the counts of queries and keys.
MASKS = {
    "causal": (0.75, lambda *qkv: attend(*qkv, is_causal=True), 203, 203),
    "causal, with keys that no query sees": (0.5, lambda *qkv: attend(*qkv, is_causal=True), 70, 203),
    "causal, with more queries than keys": (1, lambda *qkv: attend(*qkv, is_causal=True), 203, 70),
    "a window": (0.5, banded(17, 0), 203, 203),
    "an additive window on both sides": (0.5, banded(9, 12, additive=True), 197, 211),
    "a window that leaves later queries no key": (0.5, banded(5, 0), 203, 90),
}


@pytest.mark.parametrize("cores", [1, 3])
@pytest.mark.parametrize("case", MASKS)
def test_attention_skips_the_tiles_that_a_mask_rules_out(case: str, cores: int) -> None:
    (share, model, *lengths), target = MASKS[case], togsim.load_target(TIGHT, {"num_cores": cores})
    masked = check(model, *heads(*lengths), target=target)
    full = togsim.run(attend, *heads(*lengths), target=target, mode="timing").report
    assert set(kinds(masked)) == {"attention"}
    assert masked.total.array_busy_cycles <= share * full.total.array_busy_cycles


def test_the_xla_profile_computes_masked_tiles_too() -> None:
    target = togsim.load_target(TIGHT, {"codegen_profile": "xla"})
    masked, full = (check(model, *heads(131, 131), target=target) for model in (banded(17, 0), attend))
    assert masked.total.array_busy_cycles >= 0.9 * full.total.array_busy_cycles


def test_a_mask_that_is_data_is_read() -> None:
    mask = normal(45, 51) > 0
    assert kinds(check(attend, *heads(45, 51), mask))[-1] == "attention"


SCORES = {
    "scaled": lambda scores: scores / math.sqrt(8),
    "soft cap": lambda scores: (scores / 5).tanh() * 5,
    "causal": lambda scores: scores.masked_fill(torch.arange(150)[:, None] < torch.arange(157), -math.inf),
}


@pytest.mark.parametrize("case", SCORES)
def test_attention_that_is_written_out_is_one_kernel(case: str) -> None:
    report = check(lambda q, k, v: SCORES[case](q @ k.mT).softmax(-1) @ v, *heads(150, 157), target=SLOW_DRAM)
    assert kinds(report) == ["attention"]
    assert report.total.write_bytes == 2 * 150 * 8 * 4


def test_probabilities_that_are_returned_are_not_fused_away() -> None:
    def model(q, k, v):
        weights = (q @ k.mT).softmax(-1)
        return weights @ v, weights

    assert "attention" not in kinds(check(model, *heads(30, 37)))


def test_one_head_of_a_long_context_is_shared_among_the_cores() -> None:
    one, four = (
        check(attend, *heads(1, 4096, count=1), target=togsim.load_target(SMALL, {"num_cores": cores}))
        for cores in (1, 4)
    )
    assert (kinds(one), kinds(four), four.kernels[0].cores) == (["attention"], ["attention", "nest"], 4)
    assert four.cycles < one.cycles / 2


def test_a_part_of_the_keys_may_be_masked_whole() -> None:
    mask, target = torch.arange(2048)[None] >= 1500, togsim.load_target(SMALL, {"num_cores": 4})
    assert kinds(check(attend, *heads(1, 2048, count=1), mask, target=target))[-2:] == ["attention", "nest"]


EXPERTS = 32


def routed(sizes: dict[int, int], cores: int = 1, mode: str = "both") -> togsim.Report:
    x, weights = normal(64, 64, dtype=torch.bfloat16), normal(EXPERTS, 64, 256, dtype=torch.bfloat16)
    ends = torch.tensor([sizes.get(expert, 0) for expert in range(EXPERTS)]).cumsum(0).int()
    target = togsim.load_target("small32", {"num_cores": cores})
    result = togsim.run(lambda *operands: F.grouped_mm(*operands, offs=ends), x, weights, target=target, mode=mode)
    if mode == "both":
        parts = zip(x.tensor_split(ends.tolist()), [*weights, 0 * weights[0]], strict=True)
        torch.testing.assert_close(result.outputs, torch.cat([rows @ w for rows, w in parts]), rtol=2e-2, atol=2e-2)
    return result.report


def test_experts_without_tokens_cost_nothing() -> None:
    skewed = dict.fromkeys((0, 7, 8, 31), 16)
    few, every = routed(skewed), routed(dict.fromkeys(range(EXPERTS), 2))
    weight_bytes = EXPERTS * 64 * 256 * 2
    assert few.total.read_bytes <= weight_bytes / 5 and weight_bytes <= every.total.read_bytes
    assert few.cycles < every.cycles
    assert routed(skewed, mode="timing").cycles == few.cycles


@pytest.mark.parametrize("cores", [1, 3])
@pytest.mark.parametrize("sizes", [{}, {31: 64}, {0: 1, 3: 50, 4: 9}], ids=["none", "the last", "skewed"])
def test_any_routing_is_right(sizes: dict[int, int], cores: int) -> None:
    routed(sizes, cores)


@pytest.mark.parametrize(
    "settings",
    [
        {"padding": 1},
        {"stride": 2, "padding": 1},
        {"stride": (3, 1), "dilation": (1, 2), "padding": (0, 3)},
        {"dilation": 2, "groups": 2},
        {"stride": 2, "groups": 3, "padding": 2},
        {"stride": 2, "dilation": 2},
    ],
    ids=str,
)
def test_the_gradient_of_a_convolutions_weights(settings: dict) -> None:
    x, shape = normal(3, 12, 11, 10), (18, 12 // settings.get("groups", 1), 3, 3)
    outputs = normal(*F.conv2d(x, torch.zeros(shape), **settings).shape)
    report = check(lambda x, outputs: torch.nn.grad.conv2d_weight(x, shape, outputs, **settings), x, outputs)
    sizes = {tensor.size_bytes for kernel in report.kernels for tensor in kernel.tensors}
    patch_bytes = outputs[:, 0].numel() * 12 * 9 * 4
    # With a stride and a dilation on one axis, the patches are still written as a matrix.
    assert (patch_bytes in sizes) == (settings == {"stride": 2, "dilation": 2})


@pytest.mark.parametrize(("width", "size", "stride", "padding"), [(130, 3, 1, 0), (224, 7, 2, 3)])
def test_a_convolution_with_few_channels_stages_its_patches(width: int, size: int, stride: int, padding: int) -> None:
    operands = normal(1, 3, 31, width), normal(64, 3, size, size)
    program = (lambda x, w: F.conv2d(x, w, None, stride, padding).relu()), *operands
    staged, direct = (check(*program, target=each) for each in ("tpuv3", without("depth_first", target="tpuv3")))
    assert tensors_in("scratchpad", staged) and len(direct.kernels) == 1
    assert staged.cycles < direct.cycles


def test_a_transposed_convolution_interleaves_its_phases_on_chip() -> None:
    program = (lambda x, w: F.conv_transpose2d(x, w, None, 2, 1, 1)), normal(1, 8, 16, 16), normal(8, 16, 3, 3)
    staged, direct = (check(*program, target=each) for each in ("small32", without("depth_first", target="small32")))
    assert staged.total.write_bytes == 16 * 32 * 32 * 4 < direct.total.write_bytes


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_max_pooling_keeps_nans_and_infinities(dtype: torch.dtype) -> None:
    x = normal(2, 9, 13, 11, dtype=dtype)
    x[0, 1], x[1, 2, :5] = -math.inf, math.inf
    x.view(-1)[::37] = math.nan
    check(lambda x: (F.max_pool2d(x, 3, 2, 1), F.max_pool2d(x, 2, ceil_mode=True)), x, exact=True)


def test_a_matrix_times_a_vector_is_right_on_either_unit() -> None:
    one_array = togsim.load_target("small32", {"num_systolic_array_per_core": 1})
    report = check(torch.mm, normal(1, 1030), normal(1030, 1027), target=one_array)
    assert report.total.array_busy_cycles == 0 and report.macs == 1030 * 1027
    assert report.utilisation.array == report.kernels[0].utilisation(one_array).array == 0


def appended_sink(scores, sinks):
    """As transformers writes it."""
    joined = torch.cat([scores, sinks.reshape(1, -1, 1, 1).expand(*scores.shape[:3], 1)], -1)
    return (joined - joined.max(-1, keepdim=True).values).softmax(-1)[..., :-1]


def added_sink(scores, sinks):
    top = torch.maximum(scores.amax(-1, keepdim=True), sinks[:, None, None])
    weights = (scores - top).exp()
    return weights / (weights.sum(-1, keepdim=True) + (sinks[:, None, None] - top).exp())


@pytest.mark.parametrize(
    ("softmax", "dtype"), [(appended_sink, torch.float32), (appended_sink, torch.bfloat16), (added_sink, torch.float32)]
)
def test_attention_with_sinks_and_a_mask_for_each_sequence_is_one_kernel(softmax, dtype) -> None:
    q, k, v = (normal(2, 3, length, 8, dtype=dtype, seed=seed) for seed, length in enumerate((70, 77, 77)))
    mask = torch.where(normal(2, 1, 70, 77) > 0.5, -math.inf, 0).to(dtype)
    mask[1, 0, 5] = -math.inf
    sinks = torch.tensor([-3, 2, 200], dtype=dtype)

    def model(q, k, v, mask, sinks):
        return softmax(q @ k.mT / 3 + mask, sinks) @ v

    assert kinds(check(model, q, k, v, mask, sinks, target=SLOW_DRAM)) == ["attention"]


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_a_16_bit_float_divides_by_a_constant_as_in_pytorch(dtype: torch.dtype) -> None:
    every = torch.arange(-(2**15), 2**15, dtype=torch.int16).view(dtype)
    check(lambda x: (x / 3, x / 49), every, target="small32", exact=True)
    result = togsim.run(lambda x: x / math.sqrt(32), every, target="small32")
    torch.testing.assert_close(result.outputs, every / math.sqrt(32), equal_nan=True)
    assert not any(event.startswith("vector_div") for event in result.report.counts)


def test_the_xla_profile_copies_few_channels_and_queries_to_its_own_layouts() -> None:
    target = togsim.load_target(SMALL, {"codegen_profile": "xla"})
    convolved = check(lambda x, w: F.conv2d(x, w, padding=1), normal(2, 3, 9, 7), normal(5, 3, 3, 3), target=target)
    assert kinds(convolved) == ["nest", "conv", "nest"]
    assert convolved.kernels[0].timing.write_bytes == 2 * 8 * 9 * 7 * 4
    two_sequences = (each.transpose(0, 1) for each in heads(19, 23))
    assert kinds(check(attend, *two_sequences, target=target)) == ["nest", "attention", "attention", "nest"]


@pytest.mark.parametrize(
    ("queries", "keys", "behind", "ahead"), [(203, 203, 13, 0), (190, 260, 20, 9), (260, 190, -3, 17)]
)
def test_a_long_window_is_a_batch_of_blocks(queries: int, keys: int, behind: int, ahead: int) -> None:
    report = check(banded(behind, ahead), *heads(queries, keys), target=SMALL)
    assert len(report.kernels) > 1 and set(kinds(report)) == {"attention"}


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize(("channels", "stride", "pools"), [(8, 1, False), (5, 2, False), (16, 1, True)])
def test_few_channels_share_the_lanes_as_strips(channels: int, stride: int, pools: bool, dtype, tmp_path) -> None:
    def model(images, filters, residual):
        images = images.permute(0, 3, 1, 2)
        result = F.max_pool2d(images, 3, 1, 1) if pools else F.conv2d(images, filters, None, stride, 1, groups=channels)
        return result.permute(0, 2, 3, 1) + residual

    shapes = (1, 36, 19, channels), (channels, 1, 3, 3), (1, 36 // stride, -(-19 // stride), channels)
    inputs, strips = [normal(*shape, dtype=dtype) for shape in shapes], {8: 4, 5: 6, 16: 2}[channels]
    (kernel,) = togsim.run(model, *inputs, target="small32", mode="timing").report.kernels
    (file := tmp_path / "pins.json").write_text(json.dumps({kernel.mapping["key"]: {"STRIPS": strips}}))
    pinned = {"codegen_mapping_strategy": "external", "codegen_external_mapping_file": str(file)}
    (kernel,) = check(model, *inputs, target=togsim.load_target("small32", pinned)).kernels
    assert kernel.mapping["parameters"]["STRIPS"] == strips


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_a_clamp_behind_arithmetic_keeps_nans_and_negative_zeros(dtype: torch.dtype) -> None:
    def model(x, y):
        product = x * y
        return product.relu(), F.relu6(product), product.clamp(max=2.5), product.clamp(0.5, 3), (-product).relu()

    special = torch.tensor(
        [math.nan, -math.nan, math.inf, -math.inf, 0.0, -0.0, 1e-7, -1e-7, 1.5, -1.5, 6, 7], dtype=dtype
    )
    x, y = special[:, None], special[None]
    for got, want in zip(togsim.run(model, x, y, target=SMALL).outputs, model(x, y), strict=True):
        torch.testing.assert_close(got, want, rtol=0, atol=0, equal_nan=True)
    assert togsim.run(lambda x, y: (x * y).relu(), x, y, target=SMALL).outputs[4, 9].signbit()


@pytest.mark.parametrize("columns", [3, 8, 8 * 32 * 9 + 5])
def test_what_lies_beyond_a_reductions_end_never_counts(columns: int) -> None:
    check(lambda x: ((x + 1).sum(1), (x - 9).amax(1), (x + 1).sum()), normal(70, columns), target=SMALL)


@pytest.mark.parametrize("cores", [1, 3])
@pytest.mark.parametrize("outside", [0, 1])
def test_a_prologue_runs_during_the_trip_before(outside: int, cores: int, tmp_path) -> None:
    def model(gate, up, weights):
        return (F.silu(gate) * up) @ weights

    inputs = normal(70, 21), normal(70, 21, seed=1), normal(21, 29)
    base = togsim.load_target(without("memory_spaces", target=SLOW_DRAM), {"num_cores": cores})
    (kernel,) = togsim.run(model, *inputs, target=base, mode="timing").report.kernels
    for depth in (8, 24):
        pins = {"TILE_M": 16, "TILE_N": 16, "TILE_K": depth, "COLUMNS_OUTSIDE": outside, "PRIME": 1}
        (file := tmp_path / f"{depth}.json").write_text(json.dumps({kernel.mapping["key"]: pins}))
        pinned = {"codegen_mapping_strategy": "external", "codegen_external_mapping_file": str(file)}
        (primed,) = check(model, *inputs, target=togsim.load_target(base, pinned)).kernels
        assert primed.mapping["parameters"]["PRIME"] == 1


@pytest.mark.parametrize("depth", [129, 132])
def test_computed_weights_may_end_within_a_vector(depth: int, tmp_path) -> None:
    def model(x, weights):
        return x @ weights.abs()

    inputs, settings = (normal(3, depth), normal(depth, 8)), {"vpu_num_lanes": 4, "vpu_vector_length_bits": 512}
    base = togsim.load_target(without("memory_spaces", target=SMALL), {**settings, "sa_rows": 2})
    (file := tmp_path / "pins.json").write_text(json.dumps({f"gemm_3_8_{depth}": {"TILE_N": 8, "TILE_K": 44}}))
    pinned = {"codegen_mapping_strategy": "external", "codegen_external_mapping_file": str(file)}
    (kernel,) = check(model, *inputs, target=togsim.load_target(base, pinned)).kernels
    assert kernel.mapping["parameters"]["TILE_K"] == 44


def test_a_band_prefetches_no_further_than_its_input_reaches() -> None:
    def model(x, rows):
        return F.max_pool2d(x[:, :, rows, rows][None], (1, 3), (1, 1))

    target = togsim.load_target(
        SMALL, {"vpu_num_lanes": 64, "vpu_vector_length_bits": 128, "vpu_spad_size_kb_per_lane": 5}
    )
    assert check(model, normal(9, 131, 1, 1), whole(0, 1, 67), target=target).total.prefetched_bytes
