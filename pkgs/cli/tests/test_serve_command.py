"""What the `serve` command refuses before it loads a model. tests/long/test_serving.py runs it."""

from pathlib import Path

import pytest

from togsim_command.serve import main


def test_a_row_that_cannot_be_read(tmp_path: Path, capfd: pytest.CaptureFixture[str]) -> None:
    (tmp_path / "t.csv").write_text("TIMESTAMP,ContextTokens,GeneratedTokens\n17:04.0,4808,10\n")
    assert main(["config.json", "--trace", str(tmp_path / "t.csv")]) == 2
    assert "t.csv:2: TIMESTAMP is '17:04.0'" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--rate=2"], "give --trace, or all of"),
        (["--rate=1,0"], "requests a second above 0"),
        (["--trace=t.csv", "--prompt-tokens=8"], "a trace has its own lengths"),
    ],
)
def test_options(options: list[str], message: str, capfd: pytest.CaptureFixture[str]) -> None:
    with pytest.raises(SystemExit, match="2"):
        main(["config.json", *options])
    assert message in capfd.readouterr().err
