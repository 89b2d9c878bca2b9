import pickle

import numpy as np
import pytest
from assembly import BUFFER, TARGET, flat, link, npu, pop, push, run, special

import togsim_isa_gemmini as isa
from togsim_spike import Executable, IndexTrap, Machine, Region
from togsim_target import Error

A0, A1, A2 = 10, 11, 12
ROW = "vsetivli zero, 8, e32, m1, ta, ma\n"
WEIGHTS = ROW + push(isa.WEIGHT_PUSH, 1, first=True)
POISONED_OFFSETS = {"indirect": True, "offset_address": BUFFER, "offset_stride": 1, "offset_element_bytes": 8}

# The scratchpad ends 100 bytes after BUFFER, in the middle of one of Spike's pages.
FAULTS = [
    ("li t0, BUFFER + 100; sb zero, (t0)", r"store to 0x40000464, outside .* \(at kernel\+0x8\)"),
    ("ld t0, (a0)", "load from 0x1000, outside the kernel's image and its scratchpad"),
    ("li t0, BUFFER; vl1re32.v v1, (t0)", "load from 0x40000464, outside"),
    ("li t0, BUFFER + 80\n" + ROW + "vse32.v v1, (t0)", "store to 0x40000464, outside"),
    ("li t0, BUFFER + 2; lw t0, (t0)", "misaligned access to 0x40000402"),
    ("addi sp, sp, -1040; sd ra, (sp)", "the stack has overflowed"),
    ("la t0, kernel; sw zero, (t0)", "store to 0x10000000, in the kernel's read-only code"),
    ("li t0, BUFFER; jr t0", "it jumps to 0x40000400, where there is no instruction"),
    (".word 0", "illegal instruction"),
    ("wfi", r"illegal instruction 0x10500073 \(wfi\)"),
    ("csrw mstatus, zero", "illegal instruction"),
    ("vadd.vv v1, v2, v3", r"illegal instruction .* \(vadd.vv"),
    (flat(A0, 9, store=True), r"store to \[0x1000, 0x1024\) strays out of the tensor at \[0x1000, 0x1020\)"),
    ("addi a0, a0, -4" + flat(A0, 2), "load from .* strays out of the tensor"),
    ("li a0, 0x9000" + flat(A0, 1), "is outside every tensor"),
    (flat(A0, 3, dram_strides=(0, 0, 0, -(1 << 63))), "strays out of the tensor"),
    (flat(A2, 8, store=True), "is in a read-only tensor"),
    (flat(A0, 8, store=True, **POISONED_OFFSETS), "is outside every tensor"),
    (flat(A0, 8, BUFFER + 72), r"tile \[0x40000448, 0x40000468\) leaves the kernel's scratchpad"),
    (flat(A0, 8, **POISONED_OFFSETS | {"offset_address": 0}), "offset tile .* leaves the kernel's scratchpad"),
    (flat(A0, 8, element_bytes=3), "bad descriptor: element_bytes is 3"),
    (flat(A0, 8, lane_axis=4), "bad descriptor: lane_axis is 4"),
    (flat(A0, 8, lane_stride=0), "bad descriptor: lane_stride is 0"),
    (flat(A0, 8, channel=1), "bad descriptor: channel is 1, and the instruction's is 0"),
    (flat(A0, 8, accumulate=True), "only a store can accumulate"),
    (flat(A0, 8, store=True, accumulate=True, as_bfloat=True), "a kind of float that does not have 4 bytes"),
    (flat(A0, -1), "an extent is -1"),
    (flat(A0, 8, extents=(1 << 30,) * 4), "its extents span more than"),
    (npu(isa.MVIN, dram=A0, spad=A1), "a transfer comes before any config_desc"),
    (npu(isa.CONFIG_DESC, descriptor=A0) + npu(isa.MVIN, dram=A0, spad=A1), "the descriptor at 0x1000 lies outside"),
    (ROW + pop(1), "it pops 1 rows from an array that holds 0"),
    (ROW + pop(1, array=2), "it names array 2, and the target has 2"),
    (ROW + push(isa.WEIGHT_PUSH, 1, slot=2, first=True), "it names weight slot 2, and an array has 2"),
    (ROW + push(isa.WEIGHT_PUSH, 1), "is not marked first"),
    (ROW + push(isa.INPUT_PUSH, 1), "which this kernel has not loaded"),
    (WEIGHTS + push(isa.INPUT_PUSH, 1), "it returns with 1 result rows left in array 0"),
    (WEIGHTS + push(isa.INPUT_PUSH, 1) + pop(1, isa.ArrayType.I8), "pushed as another element type"),
    (WEIGHTS + push(isa.WEIGHT_PUSH, 1) * 8, "is given 9 rows, and holds 8 at this sa_rows"),
    (WEIGHTS + push(isa.INPUT_PUSH, 1, isa.ArrayType.F16), "needs SEW 16, not 32"),
    ("vsetivli zero, 9, e32, m1, ta, ma" + pop(1), "whole rows of 8 lanes, and vl is 9"),
    ("vsetivli zero, 8, e32, m8, ta, ma" + special("exp", 31, 0), "v31 does not start a register group"),
    ("vsetivli zero, 8, e16, m1, ta, ma" + special("exp", 1, 2), "needs SEW 32 or 64, not 16"),
]


@pytest.fixture(scope="module", params=[True, False], ids=["fast", "reference"])
def machine(request):
    return Machine(TARGET, fast=request.param)


@pytest.mark.parametrize(("text", "cause"), FAULTS, ids=[cause for _, cause in FAULTS])
def test_a_fault_names_its_cause_and_touches_nothing(machine, text, cause):
    memory = np.zeros((3, 8), np.int32)
    constant = memory[2]
    constant.flags.writeable = False
    with pytest.raises(Error, match=f"^Kernel probe: .*{cause}"):
        run(text, memory[0], memory[1], constant, machine=machine, buffer_bytes=100)
    assert not memory.any()


def test_a_small_kernel_cannot_reach_the_scratchpad_of_an_earlier_one(machine):
    text = "li t0, BUFFER + 5000; sw zero, (t0)"
    run(text, machine=machine, buffer_bytes=16384)
    with pytest.raises(Error, match="outside the kernel's image and its scratchpad"):
        run(text, machine=machine, buffer_bytes=100)


def test_too_much_scratchpad():
    with pytest.raises(Error, match="Kernel probe: it needs 263168 bytes of scratchpad, and the target has 262144"):
        run("", buffer_bytes=TARGET.spad_bytes)


def test_a_failed_index_check_carries_its_values():
    with pytest.raises(IndexTrap, match="index -3 is out of range for an axis of size 10") as caught:
        run("li a0, -3; li a1, 10; li a2, 2; ebreak")
    trap = pickle.loads(pickle.dumps(caught.value))
    assert (trap.value, trap.bound, trap.site) == (-3, 10, 2)


def test_bad_executables_are_refused():
    elf = link("")
    for broken in (b"not an ELF", elf[:100]):
        with pytest.raises(Error, match="not a valid ELF file"):
            Executable(broken)
    with pytest.raises(Error, match="does not define the symbol __stack_top"):
        Executable(elf.replace(b"__stack_top", b"__stack_tip"))


@pytest.mark.parametrize(
    ("region", "message"),
    [
        (Region(0, np.zeros(8, np.float32), True), "contiguous array of uint8"),
        (Region(0, np.zeros(8, np.uint8)[::2], True), "contiguous array of uint8"),
        (Region(0, np.frombuffer(bytes(8), np.uint8), True), "its array is read-only"),
        (Region(-8, np.zeros(8, np.uint8), True), "must lie between"),
    ],
)
def test_bad_regions_are_refused(machine, region, message):
    with pytest.raises(Error, match=message):
        machine.run(Executable(link("")), [], [region], "probe")
