"""A tool of someone else's reads, rewrites and runs a kernel, and PyTorch is never loaded."""

import sys

from examples import outside_tool


def test_outside_tool(capsys):
    out, report = outside_tool.main()
    assert out.tolist() == [[1 + 5 * row + column for column in range(5)] for row in (7, 0, 99)]
    assert report.cycles > 2 * report.target.dram_latency
    assert "a gather of [3, 5] elements, in a tile of [4, 8]" in capsys.readouterr().out
    assert "torch" not in sys.modules
