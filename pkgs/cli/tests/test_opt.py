import io
from pathlib import Path

import pytest

from togsim_command import main

KERNEL = """
func.func @kernel(%x: vector<[2]xf32>) {
  %y = "togsim.special"(%x) {function = "exp"} : (vector<[2]xf32>) -> vector<[2]xf32>
  return
}
"""
GRAPH = """\
def main():
    buffers['x'] = Buffer(f32, 100)
    buffers['y'] = Buffer(f32, 100)
    inputs = ['x']
    with Group():
        d0 = dim(100)
        parallel = [d0]
        v0 = load('x', f32, d0)
        v1 = exp(v0)
        Store('y', f32, d0, v1)
    outputs = [View('y', f32, [100], [1])]
"""
UNSOUND = 'func.func @kernel(%i: index) {\n "togsim.wait"(%i, %i) : (index, index) -> ()\n return\n}'


@pytest.fixture(autouse=True)
def user_directory(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    (tmp_path / "program.graph").write_text(GRAPH, encoding="utf-8-sig")
    (tmp_path / "broken.graph").write_text(GRAPH.replace("exp(v0)", "exp(v0, v0)"))
    for name, text in {"kernel": KERNEL, "unsound": UNSOUND, "garbled": "func.func @"}.items():
        (tmp_path / f"{name}.mlir").write_text(text)
    (tmp_path / "binary.mlir").write_bytes(b"\xff\xfe")


def run(monkeypatch: pytest.MonkeyPatch, arguments: str) -> int:
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(KERNEL.encode())))
    return main(["opt", *arguments.split()])


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("kernel.mlir", '"togsim.special"'),
        ("--pass lower_to_vcix kernel.mlir", "llvm.riscv.sf.vc.v.iv"),
        ("--pass lower_to_vcix --pass lower_to_llvm kernel.mlir", "vscale_range(512, 512)"),
        ("--pass lower_to_vcix --pass lower_to_llvm --target small8 -", "vscale_range(32, 32)"),
        ("program.graph", GRAPH),
        ("--pass generate_kernels --pass plan_memory program.graph", "Buffer(f32, 100, address=512)"),
    ],
)
def test_passes_run_in_order_on_the_target(
    arguments: str, expected: str, monkeypatch: pytest.MonkeyPatch, capsys: pytest.CaptureFixture[str]
) -> None:
    assert run(monkeypatch, arguments) == 0
    assert expected in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--pass unroll kernel.mlir", "dma_fine_grained"),
        ("--target tpuv9 kernel.mlir", "tpuv9"),
        ("--pass fuze program.graph", "Did you mean fuse?"),
        ("broken.graph", "broken.graph:9: exp takes 1 operand, not 2"),
        ("absent.mlir", "No such file"),
        ("binary.mlir", "error: binary.mlir: this is not UTF-8 text"),
        ("garbled.mlir", "error: garbled.mlir:1: "),
        ("unsound.mlir", ":2: togsim.wait: its tag must come from togsim.tag"),
        ("--pass lower_to_emitc kernel.mlir", "run build_skeleton first"),
    ],
)
def test_bad_input_is_refused(
    arguments: str, message: str, monkeypatch: pytest.MonkeyPatch, capsys: pytest.CaptureFixture[str]
) -> None:
    assert run(monkeypatch, arguments) == 2
    printed = capsys.readouterr()
    assert message in printed.err and not printed.out
