"""Exact cycles of small programs. A vsetvli in cycle 0 lets the first vector instruction issue in cycle 1."""

import pytest
from assembly import flat, link, pop, push, special

import togsim_isa_gemmini as isa
from togsim_spike import Executable, cost_tiles
from togsim_target import ArrayPort, ArrayTraffic, Error, load_target

UNITS = {"add": 2, "mul": 3, "div": 10, "convert": 4, "memory": 5, "cross_lane": 7, "special": 11}
SETTINGS = {
    "core_issue_width": 4,
    "core_scalar_units": 2,
    "core_scalar_mul_latency_cycles": 3,
    "core_scalar_div_latency_cycles": 16,
    "core_scalar_load_latency_cycles": 2,
    "core_scalar_float_latency_cycles": 4,
    "core_branch_penalty_cycles": 2,
    "vpu_div_cycles_per_register": 4,
    **{f"vpu_{unit}_units": 1 for unit in UNITS},
    **{f"vpu_{unit}_latency_cycles": latency for unit, latency in UNITS.items()},
}
# A register is 8 rows of 8 fp32 lanes.
M1, M4 = (f"vsetvli t6, zero, e32, m{lmul}, ta, ma\n" for lmul in (1, 4))


def cost(text, **overrides):
    (tile,) = cost_tiles(load_target("small8", SETTINGS | overrides), Executable(link(text)), ["kernel"])
    return tile


@pytest.mark.parametrize(
    ("text", "cycles"),
    [
        ("", 1),
        ("li t0, 1; li t1, 1; li t2, 1; li t3, 1", 3),  # Two a cycle, and then the return.
        ("mul t0, a0, a1; mul t0, t0, t0", 3 + 3),
        ("div t0, a0, a1; div t1, a0, a1; div t2, a0, a1", 16 + 16),
        ("mul t0, a0, a1; li t0, 1", 3 + 1),  # The second write must land last.
        ("ld t0, -8(sp); fcvt.s.l f0, t0; fmadd.s f1, f2, f3, f0", 2 + 4 + 4),
        ("sd a0, -8(sp); ld t0, -8(sp)", 1 + 2),
        ("li t0, 10\n1: addi t0, t0, -1; bnez t0, 1b", 1 + 9 * (1 + 1 + 2) + 2),
        (M1 + "vfadd.vv v1, v2, v3", 1 + 2),
        (M4 + "vfadd.vv v4, v8, v12", 1 + 3 + 2),
        (M4 + "vfadd.vv v4, v8, v12; vadd.vv v16, v8, v12", 1 + 4 + 3 + 2),
        (M4 + "vfadd.vv v4, v8, v12; vfmul.vv v16, v8, v12", 1 + 3 + 3),  # Side by side.
        (M4 + "vle32.v v4, (sp); vfmul.vv v8, v4, v4; vse32.v v8, (a0)", 1 + 5 + 3 + 3 + 5),  # Chained.
        (M4 + "vfdiv.vv v4, v8, v12", 1 + 15 + 10),
        (M4 + "vfsqrt.v v4, v8; vmv.v.i v8, 0", 1 + 15 + 10),
        (M4 + "vfsqrt.v v4, v8; vmv.v.i v8, 0; vfmul.vv v12, v8, v8;" + special("exp", 16, 12), 12 + 2 + 3 + 3 + 11),
        (M1 + "vfdiv.vv v1, v2, v3; vmv.v.i v1, 0", 1 + 3 + 10 + 1),
        (M1 + "vfdiv.vv v1, v2, v3; vfmacc.vv v1, v2, v3", 1 + 3 + 10 + 3),
        (M4 + "vfwcvt.f.f.v v8, v4", 1 + 7 + 4),
        (M4 + "vnsrl.wi v4, v8, 0", 1 + 7 + 4),
        (M4 + "vmflt.vv v0, v4, v8; vfmul.vv v4, v4, v8, v0.t", 1 + 3 + 2 + 3 + 3),
        (M4 + "vmand.mm v1, v2, v3", 1 + 2),
        ("li t0, 65; vsetvli zero, t0, e32, m8, ta, ma; vadd.vv v8, v8, v8", 2 + 1 + 2),  # By vl, not by LMUL.
        ("vs8r.v v8, (sp); vl8r.v v16, (a0)", 8 + 7 + 5),
        (M4 + "vslidedown.vi v4, v8, 16", 1 + 3 + 2),
        (M4 + "vslidedown.vi v4, v8, 15", 1 + 31 + 7),
        (M1 + "vrgather.vv v1, v2, v3", 1 + 7 + 7),
        (M4 + "vadd.vv v4, v8, v8; vfredusum.vs v1, v4, v2; vfmv.f.s f0, v1", 1 + 3 + 2 + 31 + 7 + 2),
        (M1 + "vfredosum.vs v1, v4, v2", 1 + (64 * 2 - 1) + 7),
        (M1 + "vluxei32.v v1, (sp), v2", 1 + 7 + 7 + 5),
        (M1 + "li t0, 12; vlse32.v v1, (sp), t0", 1 + 7 + 7 + 5),
        (M1 + "li t0, 32; vlse32.v v1, (sp), t0", 1 + 63 + 7 + 5),  # Every element is in one bank.
        (M4 + special("tanh", 4, 8), 1 + 3 + 11),
        (M1 + "vcpop.m t0, v1; bnez t0, 1f; vfirst.m t0, v1; bltz t0, 2f\n1: ebreak\n2:", 1 + 14 + 14 + 3 + 1),
    ],
)
def test_cycles(text, cycles):
    assert cost(text).cycles == cycles


@pytest.mark.parametrize(
    ("text", "events"),
    [
        (M1 + "vfadd.vv v1, v2, v3", {"vector_add_float32": 64, "register_byte": 3 * 256}),
        (M4 + "vmul.vx v4, v8, t0", {"vector_mul_int32": 256, "register_byte": 2 * 1024}),
        (M1 + "vfmacc.vv v1, v2, v3", {"vector_mul_float32": 64, "vector_add_float32": 64, "register_byte": 4 * 256}),
        (M1 + "vfwcvt.f.f.v v2, v1", {"vector_convert_float64": 64, "register_byte": 3 * 256}),
        (M1 + "vredsum.vs v1, v4, v2", {"vector_cross_lane_int32": 64, "vector_add_int32": 64, "register_byte": 256}),
        (M1 + "vle16.v v1, (sp)", {"scratchpad_byte": 128, "register_byte": 128}),
        (M1 + "vlse32.v v1, (sp), sp", {"scratchpad_byte": 256, "register_byte": 256, "vector_cross_lane_int32": 64}),
        (M1 + special("tanh", 4, 8), {"vector_special_float32": 64, "register_byte": 2 * 256}),
    ],
)
def test_events(text, events):
    assert {name: count for name, count in cost(text).events if count} == {"instruction": 3, **events}


def test_units_and_issue_width_come_from_the_target():
    adds = M4 + "vadd.vv v4, v8, v8; vadd.vv v12, v8, v8; vadd.vv v16, v8, v8"
    assert cost(adds).cycles == 1 + 8 + 3 + 2
    assert cost(adds, vpu_add_units=3).cycles == 1 + 3 + 2
    assert cost(adds, vpu_add_units=3, core_issue_width=1).cycles == 1 + 2 + 3 + 2


def test_a_reload_waits_for_its_spill():
    assert cost("vs2r.v v8, (sp); vl2r.v v16, (a0)", vpu_memory_units=2).cycles == 1 + 5
    assert cost("vs2r.v v8, (sp); vl2r.v v16, (sp)", vpu_memory_units=2).cycles == 5 + 1 + 5


def test_array_traffic_is_merged_into_runs():
    weights = push(isa.WEIGHT_PUSH, 4, slot=1, first=True) + push(isa.WEIGHT_PUSH, 8, slot=1)
    inputs = push(isa.INPUT_PUSH, 4, slot=1) + push(isa.INPUT_PUSH, 4, array=1)
    tile = cost(M4 + weights + inputs * 2 + pop(12) + pop(16))
    assert tile.traffic == (
        ArrayTraffic(ArrayPort.WEIGHTS, array=0, slot=1, rows=64, first_cycle=1, last_cycle=8),
        ArrayTraffic(ArrayPort.INPUTS, array=0, slot=1, rows=64, first_cycle=5, last_cycle=12),
        ArrayTraffic(ArrayPort.INPUTS, array=1, slot=0, rows=64, first_cycle=5, last_cycle=12),
        ArrayTraffic(ArrayPort.RESULTS, array=0, slot=0, rows=64, first_cycle=9, last_cycle=16),
    )
    assert tile.cycles == 17


def test_new_weights_end_the_runs_that_used_the_old():
    product = push(isa.WEIGHT_PUSH, 1, first=True) + push(isa.INPUT_PUSH, 2) + pop(3)
    assert [(run.port, run.rows) for run in cost(M1 + product * 2).traffic] == [
        (port, 8) for port in (ArrayPort.WEIGHTS, ArrayPort.INPUTS, ArrayPort.RESULTS)
    ] * 2


def test_each_tile_starts_on_an_idle_pipeline():
    executable = Executable(link("div t0, a0, a1; ret\nsecond: mul t0, t0, t0"))
    tiles = cost_tiles(load_target("small8", SETTINGS), executable, ["kernel", "second", "kernel"])
    assert [tile.cycles for tile in tiles] == [16, 3, 16]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (M1 + "vandn.vv v1, v2, v3", r"the pipeline model has no cost for instruction .* \(at kernel\+0x4\)"),
        (flat(10, 8), "the pipeline model has no cost for instruction"),
        ("fence", "the pipeline model has no cost for instruction"),
        ("vadd.vv v1, v2, v3", "without a legal vtype"),
        (M4 + "vadd.vv v31, v4, v4", "runs past v31"),
        (M1 + pop(1, array=5), "it names array 5, and the target has 2"),
        ("ld t0, (a0)", "load from 0, outside"),
        ("ebreak", "fails an index check"),
    ],
)
def test_what_cannot_be_costed_is_an_error(text, cause):
    with pytest.raises(Error, match=f"^Tile kernel cannot be costed: .*{cause}"):
        cost(text)


@pytest.mark.parametrize(
    ("text", "cause", "cycles"),
    [
        (M4 + "vfadd.vv v4, v8, v12; vadd.vv v16, v8, v12; vadd.vv v20, v8, v12", "add_units", 2 * 4),
        (M1 + special("exp", 2, 1) + "; vfadd.vv v3, v2, v2", "special_latency", 11),
        (M1 + "vfdiv.vv v1, v2, v3; vmv.v.i v1, 0", "register_reuse", 3 + 10 + 1 - 2),
        ("li t0, 10\n1: addi t0, t0, -1; bnez t0, 1b", "branches", 9 * 3 + 1),
    ],
)
def test_each_cycle_has_its_cause(text, cause, cycles):
    tile = cost(text)
    assert max(tile.causes, key=lambda each: each[1]) == (cause, cycles)
    assert sum(dict(tile.causes).values()) == tile.cycles
