"""A graph's text: it reads back as it was written, and text that is wrong is refused with its line."""

import random
import re
from contextlib import suppress
from pathlib import Path

import pytest

from togsim_graph_ir import parse_graph, print_graph
from togsim_target import Error

TEXTS = {path.stem: path.read_text() for path in sorted(Path(__file__).parent.glob("graphs/*.graph"))}
SOUND = """\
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


@pytest.mark.parametrize("name", TEXTS)
def test_text_reads_back_as_it_was_written(name):
    assert print_graph(parse_graph(TEXTS[name])) == TEXTS[name]


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("load('x'", "load('z'", 8, "z"),
        ("exp(v0)", "exp(v0, v0)", 9, "takes 1 operand"),
        ("exp(v0)", "epx(v0)", 9, "epx"),
        ("exp(v0)", "__import__('os')", 9, "__import__"),
        ("f32, d0, v1", "f32, 2*d0, v1", 10, "y"),
        ("[100], [1]", "[101], [1]", 11, "y"),
        ("inputs = ['x']", "inputs = ['x'", 4, "never closed"),
    ],
)
def test_a_fault_is_named_with_its_line(old, new, line, words):
    with pytest.raises(Error, match=rf"^broken.graph:{line}: .*{words}"):
        parse_graph(SOUND.replace(old, new), "broken.graph")


def test_a_mutant_is_read_or_refused():
    draw, read = random.Random(0), 0
    for _ in range(1500):
        words = re.findall(r"\w+|\s+|.", draw.choice(list(TEXTS.values())))
        words[draw.randrange(len(words))] = draw.choice([*words, "", "0", "-1", "None", "[]", "1e99", str(2**70)])
        with suppress(Error):
            text = print_graph(parse_graph("".join(words)))
            assert print_graph(parse_graph(text)) == text
            read += 1
    assert read > 50
