"""Who chooses tiles: files, the autotuner, and several cores."""

import json

import pytest
import torch
from support import TIGHT, check, normal, whole, without
from torch.nn import functional

import togsim
from togsim_codegen import read_mappings
from togsim_command.compile import main


def pinned(tmp_path, entries, base="small8", strategy="external-then-heuristic", **settings):
    path = tmp_path / "mappings.json"
    path.write_bytes(entries if isinstance(entries, bytes) else json.dumps(entries).encode())
    chosen = {"codegen_mapping_strategy": strategy, "codegen_external_mapping_file": str(path)}
    return togsim.load_target(base, chosen | settings)


def biased(x, w, bias):
    return torch.addmm(bias, x, w).relu()


PRODUCT = normal(70, 45), normal(45, 50), normal(50)


@pytest.mark.parametrize(
    "pins",
    [
        {"TILE_M": 8, "TILE_N": 16, "TILE_K": 4, "BUFFERS": 1},
        {"TILE_M": 32, "TILE_N": 24, "TILE_K": 16, "HOLD_INPUTS": 1, "HOLD_WEIGHTS": 1, "COLUMNS_OUTSIDE": 1},
        {"TILE_M": 16, "TILE_N": 32, "TILE_K": 1024, "ROW_AXIS": 2},
    ],
)
def test_a_pinned_mapping_gives_the_right_values(tmp_path, pins):
    check(biased, *PRODUCT, target=pinned(tmp_path, {"70_50_45": pins}))


@pytest.mark.parametrize(("cores", "tile_k"), [(1, 48), (1, 16), (3, 16)])
def test_priming_gives_the_right_values(tmp_path, cores, tile_k):
    pins = {"TILE_M": 16, "TILE_N": 16, "TILE_K": tile_k, "PRIME": 1}
    check(biased, *PRODUCT, target=pinned(tmp_path, {"70_50_45": pins}, num_cores=cores))


@pytest.mark.parametrize(("overlap", "cores"), [(1, 1), (2, 1), (2, 3)])
def test_overlapped_attention_gives_the_right_values(tmp_path, overlap, cores):
    def model(q, k, v):
        return functional.scaled_dot_product_attention(q, k, v, is_causal=True)

    heads = [normal(1, 2, 75, 8, seed=seed) for seed in range(3)]
    (kernel,) = togsim.run(model, *heads, target="small8", mode="timing").report.kernels
    pins = {kernel.mapping["key"].partition("#")[0]: {"TILE_M": 16, "TILE_N": 32, "OVERLAP": overlap}}
    (kernel,) = check(model, *heads, target=pinned(tmp_path, pins, num_cores=cores)).kernels
    assert kernel.mapping["parameters"]["OVERLAP"] == overlap


def test_pinned_tiles_decide_the_traffic(tmp_path):
    target = pinned(tmp_path, {"64_32_128": {"TILE_M": 16, "TILE_N": 8, "TILE_K": 64}}, strategy="external")
    tile_bytes, operands = 4 * (64 * 128 * (32 // 8) + 128 * 32 * (64 // 16)), (normal(64, 128), normal(128, 32))
    assert check(torch.mm, *operands, target=without("prefetch", target=target)).total.read_bytes == tile_bytes
    # Operands that the tiles would read again and again are copied to the scratchpad first.
    prefetched = check(torch.mm, *operands, target=target).total
    assert (prefetched.read_bytes, prefetched.on_chip_bytes) == (4 * (64 + 32) * 128, tile_bytes)


def test_a_convolution_can_hold_its_weights(tmp_path):
    pins = {"HOLD_WEIGHTS": 1, "TILE_N": 8, "TILE_K": 8, "ALL_TAPS_2": 0, "ROW_AXIS": 1}
    x, w = normal(9, 11, 5, 6), normal(13, 11, 3, 2)
    check(lambda x, w: functional.conv2d(x, w, padding=1), x, w, target=pinned(tmp_path, {"conv_9_5_7_13_11": pins}))


def test_the_mappings_that_a_run_writes_give_the_same_run(tmp_path, capfd):
    (model := tmp_path / "model.py").write_text(
        "import torch\nmodel = lambda x, w: (x @ w).softmax(0).cumsum(1)\n"
        "inputs = torch.rand(90, 70), torch.rand(70, 40)"
    )

    def report(out, *settings):
        options = [f"--set={each}" for each in ("vpu_spad_size_kb_per_lane=6", *settings)]
        assert (
            main([str(model), "--target=small8", "--mode=timing", "--json", f"--out={tmp_path / out}", *options]) == 0
        )
        return json.loads(capfd.readouterr().out), (tmp_path / out / "mappings.json").read_text()

    limits = "codegen_autotune_template_topk=1", "codegen_autotune_max_retry=2"
    heuristic, _ = report("heuristic")
    tuned, mappings = report("tuned", "codegen_mapping_strategy=autotune", *limits)
    file = f"codegen_external_mapping_file={tmp_path / 'tuned' / 'mappings.json'}"
    again, same = report("again", "codegen_mapping_strategy=external", file)
    assert again["cycles"] == tuned["cycles"] <= heuristic["cycles"]
    assert (same, again["kernels_compiled"]) == (mappings, 0)


def test_a_stored_key_still_names_its_kernel(tmp_path):
    target = pinned(tmp_path, {"gemm_70_50_45#2e3a1bb6": {"TILE_K": 9}})
    with pytest.raises(togsim.Error, match="TILE_K is 9"):
        togsim.run(biased, *PRODUCT, target=target, mode="compile")


def test_autotuning_with_no_time_keeps_the_heuristic():
    hurried = togsim.load_target("small8", {"codegen_mapping_strategy": "autotune", "codegen_autotune_seconds": 0})
    plain, tuned = (togsim.run(biased, *PRODUCT, target=target).report for target in ("small8", hurried))
    assert (tuned.cycles, tuned.kernels_compiled) == (plain.cycles, 0)


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"512_512_512": {"TILE_M": 512, "TILE_N": 512, "TILE_K": 512}}, r"needs \d+ bytes .* has 262144 bytes"),
        ({"512_512_512": {"TILE_K": 12}}, "TILE_K is 12, and must be at most the array's side of 8, or a multiple"),
        ({"512_512_512": {"TILE_Q": 8}}, "no parameter TILE_Q; it has TILE_M, TILE_N, TILE_K"),
        ({"1_2_3": {}}, "has no mapping for mm. Add one named gemm_512_512_512 or 512_512_512"),
    ],
)
def test_a_mapping_that_does_not_suit_is_refused(tmp_path, entries, message):
    x = torch.empty(512, 512, device="meta")
    with pytest.raises(togsim.Error, match=message):
        togsim.run(torch.mm, x, x, target=pinned(tmp_path, entries, strategy="external"), mode="timing")


def test_a_file_reads_as_people_save_it(tmp_path):
    text = '\ufeff{\r\n " GEMM_1_2_3": {"tile_m": "128", "Tile_N": 64.0, "SUB_TILES": true}\r\n}'
    expected = {"gemm_1_2_3": {"TILE_M": 128, "TILE_N": 64, "SUB_TILES": 1}}
    assert read_mappings(pinned(tmp_path, text.encode())) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"1_2_3": {"TILE_M": 8, "tile_m": 16}}', "tile_m is given twice"),
        ('{"1_2_3": {"TILE_M": 0}}', "TILE_M must be a positive whole number, not 0"),
        ('{"1x2x3": {}}', "'1x2x3' is no kernel's key"),
        ('{"1_2_3": {},}', "line 1: not valid JSON"),
        ('{"schema_version": 2}', "this togsim reads 1"),
        ("[" * 100_000, "nesting"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_file_is_refused(tmp_path, text, message):
    with pytest.raises(togsim.Error, match=message):
        read_mappings(pinned(tmp_path, text.encode()))


THREE_CORES = togsim.load_target(TIGHT, {"num_cores": 3})


@pytest.mark.parametrize(
    ("function", "inputs"),
    [
        (lambda x, w: (x.exp() @ w).softmax(-1), (normal(50, 30), normal(30, 70))),
        (lambda x, w: functional.conv2d(x, w, stride=2), (normal(2, 5, 19, 21), normal(11, 5, 3, 3))),
        (lambda q: functional.scaled_dot_product_attention(q, q, q, is_causal=True), (normal(1, 4, 37, 8),)),
        (lambda x, i: x.index_add(0, i, x[i]), (normal(40, 60), whole(0, 40, 90))),
    ],
)
def test_several_cores_give_the_right_values(function, inputs):
    check(function, *inputs, target=THREE_CORES)


@pytest.mark.parametrize("depth", [6000, 6002])
def test_a_small_output_is_shared_by_splitting_the_depth(depth):
    inputs = normal(4, depth), normal(depth, 8), normal(8)
    alone, shared = (check(biased, *inputs, target=target) for target in (TIGHT, THREE_CORES))
    assert (len(alone.kernels), len(shared.kernels)) == (1, 2)
    assert shared.macs == alone.macs
    assert shared.cycles < alone.cycles / 2
