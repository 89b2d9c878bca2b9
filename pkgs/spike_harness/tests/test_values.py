import math
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from assembly import BUFFER, TARGET, flat, link, npu, pop, push, run, special, transfer

import togsim_isa_gemmini as isa
from togsim_spike import Blank, Executable, Machine, Region
from togsim_target import Error, Target, load_target

A0, A1, A2 = 10, 11, 12


@pytest.fixture(params=[True, False], ids=["fast", "reference"])
def machine(request):
    return Machine(TARGET, fast=request.param)


def normal(*shape, dtype=np.float32):
    return np.random.default_rng(shape).standard_normal(shape).astype(dtype)


@pytest.mark.parametrize("preset", ["small8", "tpuv3", "tpuv6e"])
@pytest.mark.parametrize("fast", [True, False])
def test_a_register_group_adds_at_every_vlen(preset, fast):
    target = load_target(preset)
    count = 8 * target.vlen_bits // 32
    x, y = normal(count), np.zeros(count, np.float32)
    add = "vsetvli t2, zero, e32, m8, ta, ma\nvle32.v v8, (t1)\nvfadd.vv v8, v8, v8\nvse32.v v8, (t1)"
    machine = Machine(target, fast)
    run(flat(A0, count) + add + flat(A1, count, store=True), x, y, machine=machine, buffer_bytes=x.nbytes)
    np.testing.assert_array_equal(y, x + x)
    assert machine.fallbacks() == ({} if fast else {"vle32.v": 1, "vfadd.vv": 1, "vse32.v": 1})


def test_an_unusual_rounding_mode_falls_back_to_spike():
    machine, x = Machine(TARGET), np.array([1, 1e-10], np.float32)
    add = "vsetivli zero, 1, e32, m1, ta, ma\nvle32.v v1, (t1)\nflw f0, 4(t1)\nfsrmi 3\nvfadd.vf v1, v1, f0\n"
    run(flat(A0, 2) + add + "vse32.v v1, (t1)" + flat(A0, 1, store=True), x, machine=machine)
    assert x[0] == np.nextafter(np.float32(1), np.float32(2))
    assert machine.fallbacks() == {"vfadd.vf": 1}


def test_a_padded_transposing_load(machine):
    x, y = normal(5, 3), np.zeros((4, 8), np.float32)
    box = {"masked": True, "lows": (0, 0, 1, 0), "highs": (1, 1, 6, 3), "fill": int(np.float32(7).view(np.uint32))}
    load = transfer(A0, extents=(1, 1, 8, 4), dram_strides=(0, 0, 3, 1), spad_strides=(0, 0, 1, 1), lane_axis=2, **box)
    run("addi a0, a0, -12" + load + flat(A1, 32, store=True), x, y, machine=machine)
    np.testing.assert_array_equal(y, np.pad(x, ((1, 2), (0, 1)), constant_values=7).T)


def test_a_scatter_sums_duplicate_rows(machine):
    rows, indices, table = normal(3, 8), np.array([2, 0, 2], np.int64), np.ones((3, 8), np.float32)
    offsets = transfer(
        A1, BUFFER + 512, extents=(1, 1, 3, 1), dram_strides=(0, 0, 1, 0), spad_strides=(0, 0, 1, 1), element_bytes=8
    )
    indirect = {"offset_address": BUFFER + 512, "offset_stride": 8, "offset_element_bytes": 8, "shared_axes": 0b1000}
    flags = {"indirect": True, "accumulate": True, "as_float": True}
    scatter = flat(A2, 8, store=True, extents=(1, 1, 3, 8), spad_strides=(0, 0, 1, 1), **indirect, **flags)
    expected = table.copy()
    np.add.at(expected, indices, rows)
    run(flat(A0, 24) + offsets + scatter, rows, indices, table, machine=machine)
    np.testing.assert_array_equal(table, expected)


def test_a_gather_from_a_blank_table_gives_its_offsets(machine):
    indices = np.array([5, 0, 2**30], np.int64)
    rows = {"extents": (1, 1, 3, 1), "dram_strides": (0, 0, 1, 0), "spad_strides": (0, 0, 1, 1), "element_bytes": 8}
    indirect = {"offset_address": BUFFER + 512, "offset_stride": 8, "offset_element_bytes": 8, "shared_axes": 0b1000}
    gather = flat(A1, 8, extents=(1, 1, 3, 8), spad_strides=(0, 0, 1, 1), indirect=True, **indirect)
    executable = Executable(link(transfer(A0, BUFFER + 512, **rows) + gather + gather))

    def offsets(table_bytes):
        regions = [Region(0, indices.view(np.uint8), False), Blank(256, table_bytes, False)]
        return machine.run_for_offsets(executable, [0, 256], regions, "probe").tolist()

    assert offsets(2**36) == offsets(2**37) == [40, 0, 2**33] * 2
    with pytest.raises(Error, match="strays out of the tensor"):
        offsets(2**35)


@pytest.mark.parametrize(
    ("element", "dtype"),
    [(isa.ArrayType.F32, np.float32), (isa.ArrayType.F16, np.float16), (isa.ArrayType.I8, np.int8)],
)
def test_the_array_multiplies_and_ignores_poisoned_lanes(machine, element, dtype):
    w, x = ((normal(*shape) * 30).round().clip(-128, 127).astype(dtype) for shape in ((5, 8), (3, 5)))
    y, size = np.zeros((3, 8), np.int32 if dtype == np.int8 else np.float32), w.itemsize
    text = flat(A0, 40, element_bytes=size) + f"li t2, 40\nvsetvli zero, t2, e{8 * size}, m1, ta, ma\nvl1r.v v1, (t1)"
    text += push(isa.WEIGHT_PUSH, 1, element, array=1, slot=1, first=True)
    layout = {"extents": (1, 1, 3, 5), "dram_strides": (0, 0, 5, 1), "spad_strides": (0, 0, 1, 1)}
    text += transfer(A1, BUFFER + 512, element_bytes=size, **layout)
    text += f"vsetivli zero, 24, e{8 * size}, m1, ta, ma\nvl1r.v v2, (t1)" + push(isa.INPUT_PUSH, 2, element, 1, 1)
    text += "vsetivli zero, 24, e32, m1, ta, ma" + pop(3, element, array=1) + "vse32.v v3, (t1)"
    run(text + flat(A2, 24, BUFFER + 512, store=True), w, x, y, machine=machine)
    np.testing.assert_array_equal(y, x.astype(np.int64) @ w.astype(np.int64))


@pytest.mark.parametrize("name", isa.SPECIAL_FUNCTIONS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_special_functions(name, dtype):
    x = np.linspace(0.05, 0.95, 16, dtype=dtype) + (name == "acosh")
    y, bits = np.zeros_like(x), 8 * x.itemsize
    text = flat(A0, 16, element_bytes=x.itemsize) + f"vsetivli zero, 16, e{bits}, m1, ta, ma\nvl1r.v v1, (t1)"
    run(text + special(name, 2, 1) + "vs1r.v v2, (t1)" + flat(A1, 16, store=True, element_bytes=x.itemsize), x, y)
    np.testing.assert_allclose(y, [getattr(math, name)(each) for each in x], rtol=2 * np.finfo(dtype).eps)


def test_each_launch_starts_from_poison_and_fresh_data(machine):
    text = """
        .data
        counter: .word 41
        .text
        la t2, counter; lw t3, (t2); addi t3, t3, 1; sw t3, (t2)
        li t1, BUFFER; sw t3, (t1); addi t4, t1, 256; vs1r.v v5, (t4)
    """
    dirty = "vsetvli t2, zero, e8, m8, ta, ma; vmv.v.i v0, 0; vse8.v v0, (t1)"
    executable = Executable(link(text + flat(A0, 128, store=True) + dirty))
    for _ in range(2):
        out = np.zeros(128, np.int32)
        machine.run(executable, [64], [Region(64, out.view(np.uint8), True)], "probe")
        assert out[0] == 42
        assert all(np.isnan(out[2:].view(dtype)).all() for dtype in (np.float16, np.float32, np.float64))


def test_arguments_beyond_eight_are_on_the_stack():
    out = np.zeros(2, np.int64)
    text = "li t1, BUFFER; ld t2, 16(sp); sd t2, (t1); sd a7, 8(t1)" + flat(A0, 2, store=True, element_bytes=8)
    Machine(TARGET).run(Executable(link(text)), [0, *range(1, 10), -5], [Region(0, out.view(np.uint8), True)], "probe")
    assert out.tolist() == [-5, 7]


def test_an_added_instruction_runs_its_python_function() -> None:
    subtract = isa.AddedInstruction("subtract", 0x7B, 0, 0, 2, "float32", lambda a, b: a - b, 1, 1)
    x, y = normal(16), np.zeros(8, np.float32)
    text = flat(A0, 16) + "li t0, BUFFER; vsetivli zero, 8, e32, m1, ta, ma; vle32.v v1, (t0)\n"
    text += "addi t1, t0, 32; vle32.v v2, (t1)" + npu(subtract.encoding, result=3, first=1, second=2)
    run(text + "vse32.v v3, (t0)" + flat(A1, 8, store=True), x, y, machine=Machine(TARGET, added=[subtract]))
    np.testing.assert_array_equal(y, x[:8] - x[8:])


def test_a_missing_setting_is_named(monkeypatch: pytest.MonkeyPatch) -> None:
    settings = TARGET.to_dict()
    del settings["sa_cols"]
    monkeypatch.setattr(Target, "to_dict", lambda _: settings)
    with pytest.raises(Error, match=r"^Spike cannot model target small8: the setting sa_cols is missing"):
        Machine(TARGET)


@pytest.mark.parametrize("machines", [1, 4])
def test_threads_may_share_a_machine_or_have_their_own(machines: int) -> None:
    delay = "li t2, 100000; 2: addi t2, t2, -1; bnez t2, 2b"
    copy = Executable(link(flat(A0, 8) + delay + flat(A1, 8, store=True)))
    cores = [Machine(TARGET) for _ in range(machines)]
    sources, results = normal(16 * 8).reshape(16, 8), np.zeros((16, 8), np.float32)

    def copy_row(row: int) -> None:
        regions = [Region(0, sources[row].view(np.uint8), False), Region(64, results[row].view(np.uint8), True)]
        cores[row % machines].run(copy, [0, 64], regions, "copy")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(copy_row, range(16)))
    np.testing.assert_array_equal(results, sources)


def test_a_kernel_without_indirect_transfers_has_no_offsets() -> None:
    offsets = Machine(TARGET).run_for_offsets(Executable(link("")), [], [Region(0, np.zeros(0, np.uint8), True)], "nop")
    assert (offsets.shape, offsets.dtype) == ((0,), np.int64)


def test_ctrl_c_ends_an_endless_kernel_and_the_machine_lives_on():
    machine, endless = Machine(TARGET), Executable(link("1: j 1b"))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.1, signal.raise_signal, [signal.SIGINT]).start()
        machine.run(endless, [], [], "probe")
    signal.signal(signal.SIGINT, previous)
    x, y = normal(8), np.zeros(8, np.float32)
    run(flat(A0, 8) + flat(A1, 8, store=True), x, y, machine=machine)
    np.testing.assert_array_equal(y, x)
