import io
from pathlib import Path

import pytest

from tools import opt

KERNEL = """
func.func @kernel(%x: vector<[2]xf32>) {
  %y = "togsim.special"(%x) {function = "exp"} : (vector<[2]xf32>) -> vector<[2]xf32>
  return
}
"""
UNSOUND = 'func.func @kernel(%i: index) {\n "togsim.wait"(%i, %i) : (index, index) -> ()\n return\n}'


@pytest.fixture(autouse=True)
def user_directory(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(".")
    monkeypatch.setenv("BUILD_WORKING_DIRECTORY", str(tmp_path))
    for name, text in {"kernel": KERNEL, "unsound": UNSOUND, "garbled": "func.func @"}.items():
        (tmp_path / f"{name}.mlir").write_text(text)
    (tmp_path / "binary.mlir").write_bytes(b"\xff\xfe")


def run(monkeypatch: pytest.MonkeyPatch, arguments: str) -> int | str | None:
    monkeypatch.setattr("sys.argv", ["opt", *arguments.split()])
    monkeypatch.setattr("sys.stdin", io.StringIO(KERNEL))
    try:
        return opt.main()
    except SystemExit as stop:
        return stop.code


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("kernel.mlir", '"togsim.special"'),
        ("--pass lower_to_vcix kernel.mlir", "arith.constant 1024 : i64"),
        ("--pass lower_to_vcix --target small8 -", "arith.constant 64 : i64"),
        ("--pass lower_to_vcix --pass lower_to_llvm kernel.mlir", "llvm.func @kernel"),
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
        ("absent.mlir", "No such file"),
        ("binary.mlir", "error: binary.mlir: 'utf-8'"),
        ("garbled.mlir", "error: garbled.mlir: Unable to parse"),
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
