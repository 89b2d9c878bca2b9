"""Instructions and passes from plug-in files, and ops that a target lacks."""

import re
import runpy
from pathlib import Path

import pytest
import torch
from tile_support import assert_same, bits, normal, run

import togsim
import togsim_tile as tl
from examples import fused_silu
from togsim_command.compile import main
from togsim_ir.primitives import SPECIAL_FUNCTIONS
from togsim_target.vector_ops import VECTOR_OPS

HEADER = "import numpy as np\nimport togsim\nimport togsim_tile as tl\n"
LERP = """
@togsim.instruction(funct7=2, latency_cycles={latency}, cycles_per_register={rate},
                    replaces=lambda a, b, t: a + t * (b - a))
def lerp(a, b, t):
    return a + t * (b - a) + {bias}
"""


@pytest.fixture
def plugged(tmp_path):
    def target(text, **settings):
        (path := tmp_path / "my plugin.py").write_text(HEADER + text)
        return togsim.load_target("small8", {"plugins": path, **settings})

    return target


@tl.kernel
def blend(a: tl.Tensor, b: tl.Tensor, out: tl.Out):
    out[:] = (b[:] * 1.5 - (x := a[:])) * tl.sqrt(abs(x)) + x


def test_the_example_is_short_and_prints_fewer_cycles_after(capsys):
    runpy.run_path(fused_silu.__file__, run_name="__main__")
    before, after = (int(n.replace(",", "")) for n in re.findall(r"([\d,]+) cycles", capsys.readouterr().out))
    assert after < before and len(Path(fused_silu.__file__).read_text().splitlines()) < 40


def test_a_hardware_file_names_a_plugin_and_the_assembly_shows_its_instruction(tmp_path):
    (tmp_path / "silu.py").write_text(Path(fused_silu.__file__).read_text())
    (tmp_path / "chip.yml").write_text("vpu_num_lanes: 8\nplugins: [silu.py]\nvpu_unsupported: [exp]\n")
    (tmp_path / "m.py").write_text("import torch\nmodel = lambda x: x * x.sigmoid()\ninputs = (torch.randn(9, 21),)\n")
    arguments = [str(tmp_path / "m.py"), "--target", str(tmp_path / "chip.yml"), "--out", str(tmp_path)]
    assert main(arguments) == 2
    assert main([*arguments, "--allow-plugins"]) == 0
    assembly = next(tmp_path.glob("kernels/*/kernel.s")).read_text()
    assert re.search(r"# silu v\d+, v\d+", assembly) and "# mvout x" in assembly and "vfdiv" not in assembly


def test_spike_the_timing_model_and_the_cache_follow_each_edit(plugged):
    # Eight registers of fp32: two vectors of four.
    a, b, out = normal(512), normal(512, seed=1), torch.empty(512)

    def edited(latency=20, rate=50, bias=0):
        with togsim.Simulator(plugged(LERP.format(latency=latency, rate=rate, bias=bias))) as sim:
            sim.call(blend, a, b, out)
        assert_same(out, torch.lerp(a, b * 1.5, a.abs().sqrt()) + bias)
        return sim.report

    busy = edited().total.vector_busy_cycles
    slower = edited(latency=120, bias=1)
    assert slower.kernels_compiled == 0
    assert slower.total.vector_busy_cycles == busy + 2 * 100
    assert edited(rate=60).total.vector_busy_cycles == busy + 8 * 10


def test_a_tile_kernel_calls_an_instruction_by_name(plugged):
    target = plugged(
        "@togsim.instruction(opcode=0x7B, funct3=5, funct7=127, latency_cycles=2, dtype=tl.u8)\n"
        "def saturating_sub(a, b):\n    return np.where(a > b, a - b, 0)\n"
    )
    saturating_sub = runpy.run_path(target.plugins[0])["saturating_sub"]

    @tl.kernel
    def darker(a: tl.Tensor, out: tl.Out):
        out[:] = saturating_sub(a[:], 100)

    a, out = bits(3, 21, dtype=torch.uint8), torch.empty(3, 21, dtype=torch.uint8)
    run(darker, a, out, target=target)
    assert_same(out, a.clamp(min=100) - 100)
    with pytest.raises(togsim.Error, match=r"test_plugins.py:\d+: target small8 has no instruction saturating_sub"):
        run(darker, a, out)


def test_the_manuals_pass_runs_where_it_says_and_is_not_cached_past_an_edit(plugged):
    page = (Path(__file__).parents[2] / "docs/extending.md").read_text()
    (text,) = (block for block in re.findall(r"```python\n(.*?)```", page, re.DOTALL) if "compiler_pass" in block)

    @tl.kernel
    def double(x: tl.Tensor, out: tl.Out):
        for i in tl.tiles(x.shape[0], 1024):
            out[i] = x[i] * 2

    x, out = normal(8192), torch.empty(8192)
    plain, blocking = run(double, x, out), run(double, x, out, target=plugged(text))
    assert blocking.cycles > plain.cycles
    # By then no transfer is left for it to change.
    late = plugged(text.replace('before="dma_fine_grained"', 'after="build_skeleton"'))
    assert run(double, x, out, target=late).cycles == plain.cycles


INSTRUCTION = "@togsim.instruction(latency_cycles=1, {})\ndef {}(x):\n    return x\n"
ROOT = "@togsim.instruction(latency_cycles=1, funct7=1, replaces=tl.sqrt)\ndef root(x):\n    return {}\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            INSTRUCTION.format("opcode=0x5B, funct3=3, funct7=0x16", "mine"),
            ":4: .*mine clashes with that of exp.*is free",
        ),
        (
            INSTRUCTION.format("funct7=1", "one") + INSTRUCTION.format("funct7=1", "two"),
            ":7: .*two clashes with that of one",
        ),
        (INSTRUCTION.format("opcode=0x57, funct7=1", "mine"), ":4: .*clashes with standard RISC-V"),
        (INSTRUCTION.format("funct7=1", "pop"), ":4: two instructions are named pop"),
        (INSTRUCTION.format("funct7=128", "mine"), ":4: mine: funct7 must be a whole number from 0 to 127"),
        (
            INSTRUCTION.format("funct7=1, replaces=lambda x: x > 0", "mine"),
            ":4: a pattern must compute a tile of float32",
        ),
        (ROOT.format("x.nothing"), ":6: root raised AttributeError"),
        (ROOT.format("x[:3]"), "root must return an array with a number for each"),
        (
            "@togsim.compiler_pass(after='lower_to_lvm')\ndef mine(module, target): ...",
            ":4: .*Did you mean lower_to_llvm",
        ),
        (
            "@togsim.compiler_pass(after='dep_analysis')\ndef mine(module, target):\n    1 / 0",
            ":6: mine raised ZeroDiv",
        ),
        ("def broken(:", ":4: the plug-in raised SyntaxError"),
        ("", "defines nothing"),
        ("togsim.Simulator(togsim.load_target('small8', {'plugins': __file__}))", "cannot simulate while it is loaded"),
    ],
)
def test_a_bad_plugin_is_refused(plugged, text, message):
    with pytest.raises(togsim.Error, match=message):
        run(blend, normal(9), normal(9), torch.empty(9), target=plugged(text))


def test_a_missing_plugin_is_refused():
    with pytest.raises(togsim.Error, match=r"cannot read the plug-in .*absent.py"):
        togsim.Simulator(togsim.load_target("small8", {"plugins": "absent.py"}))


def lacking(*ops):
    return togsim.load_target("small8", {"vpu_unsupported": list(ops)})


def test_xor_of_int32_is_rewritten_exactly_for_a_model_and_leaves_the_machine_code(tmp_path):
    (tmp_path / "m.py").write_text(
        "import torch\nmodel = lambda a, b: (a ^ b, ~a, a ^ 5)\n"
        "inputs = tuple(torch.randint(-2**31, 2**31, (2, 9, 21), dtype=torch.int32))\n"
    )
    options = ["--target", "small8", "--set", "vpu_unsupported=[xor:int32]", "--out", str(tmp_path)]
    assert main([str(tmp_path / "m.py"), *options]) == 0
    assembly = "".join(path.read_text() for path in tmp_path.glob("kernels/*/kernel.s"))
    assert "vsub" in assembly and not re.search("vxor|vnot", assembly)


@pytest.mark.parametrize(
    "ops",
    [
        ("xor:int32", "maximum:int32", "minimum:int32", "add:float32", "shr:int32", "mul:int32"),
        ("or:int32", "sub:float32", "div:float32", "div:int32", "lt:int32", "where:float32", "and:bool"),
        ("and:int32", "sqrt:float32", "ge:float32"),
        ("add:int32", "xor:int32", "or:int32"),
        ("sub:int32",),
    ],
)
def test_rewrites_give_the_same_bits(ops):
    @tl.kernel
    def mixed(a: tl.Tensor, b: tl.Tensor, x: tl.Tensor, y: tl.Tensor, whole: tl.Out, real: tl.Out):
        a, b, x, y = a[:], b[:], x[:], y[:]
        results = a ^ b, a | b, a & b, a + b, a - b, a * b, a // b, a >> (b & 31), tl.maximum(a, b), tl.minimum(a, b)
        for row, result in enumerate(results):
            whole[row] = result
        for row, result in enumerate((x + y, x - y, x / y, tl.sqrt(abs(x)), tl.where((a < b) & (x >= y), x, y))):
            real[row] = result

    a, b, x, y = bits(70, dtype=torch.int32), bits(70, dtype=torch.int32, seed=1), normal(70), normal(70, seed=1)
    whole, real = torch.empty(10, 70, dtype=torch.int32), torch.empty(5, 70)
    run(mixed, a, b, x, y, whole, real, target=lacking(*ops))
    roots = x.double().abs().sqrt().float()
    assert torch.equal(real, torch.stack([x + y, x - y, x / y, roots, torch.where((a < b) & (x >= y), x, y)]))


def test_an_op_with_no_exact_rewrite_is_refused_with_a_cast_that_works():
    target, x, out = lacking("xor:int32", "xor:int64", "or", "exp:float32"), normal(9), torch.empty(9)

    @tl.kernel
    def flip(a: tl.Tensor, out: tl.Out, *, dtype=tl.i32):
        out[:] = a[:].astype(dtype) ^ 5

    line = flip.__wrapped__.__code__.co_firstlineno + 2
    with pytest.raises(togsim.Error, match=rf"^test_plugins.py:{line}: target small8 has no xor of int32") as refusal:
        run(flip, x, out, target=target)
    run(flip, x, out, target=target, dtype=getattr(tl, re.search(r"astype\(tl\.(\w+)\)", str(refusal.value))[1]))
    assert_same(out, (x.int() ^ 5).float())
    with pytest.raises(togsim.Error, match=r"^test_plugins.py:\d+: .* no exp of float32.*\.to\(torch.float64\)"):
        togsim.run(lambda t: t.exp(), x, target=target)
    assert_same(togsim.run(lambda t: t.to(torch.float64).exp(), x, target=target).outputs, x.double().exp())


def test_every_special_function_can_be_left_out():
    assert set(SPECIAL_FUNCTIONS) <= set(VECTOR_OPS)
