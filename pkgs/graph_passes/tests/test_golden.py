"""Runs each golden/PASS/CASE.graph through that pass. Its comments work as those of the kernel IR's goldens do."""

import math
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import attrs
import pytest

import togsim_graph_passes
from togsim_graph_ir import Attention, Contraction, accesses_of, parse_graph, print_graph, verify_graph
from togsim_graph_passes.base import GraphPass
from togsim_target import Error, load_target

NAMES = sorted(set(togsim_graph_passes.__all__) - {"base", "pipeline"})
CASES = sorted(path for path in Path(__file__).parent.glob("golden/*/*.graph") if ".expected" not in path.suffixes)


@attrs.frozen
class Estimate:
    """A launch, a cycle a byte of DRAM, and a template's MACs, which only its batches share among the cores.

    A matmul's K and N are padded to an array of 8 x 8.
    """

    cores: int

    def cycles(self, group, graph, spad_bytes):
        work = group.template.scoring if isinstance(group.template, Attention) else group.template
        macs = group.template.macs if work else 0
        if isinstance(group.template, Attention) and group.template.behind is not None:
            macs = work.macs
        if isinstance(work, Contraction):
            macs /= min(self.cores, math.prod(batch.dim.extent for batch in work.batches))
            macs /= min(1, work.k.dim.extent / 8) * min(1, work.n.dim.extent / 8)
        touched = ((each.elements, graph.buffers[each.buffer]) for each in accesses_of(group))
        return 100 + 10 * macs + sum(count * buffer.dtype.bytes for count, buffer in touched if not buffer.on_chip)

    def least_bytes(self, group, graph):
        return 1024

    def pinned_bytes(self, group, graph, spad_bytes):
        return 0

    def is_pinned(self, group, graph):
        return False


def run(graph, names, target):
    given = {"target": target, "chip": target, "estimator": Estimate(target.num_cores)}
    for name in names:
        kinds = vars(import_module(f"togsim_graph_passes.{name}")).values()
        (kind,) = (each for each in kinds if isinstance(each, type) and vars(each).get("name") == name)
        assert issubclass(kind, GraphPass)
        graph = kind(*(given[field.name] for field in attrs.fields(kind) if field.name in given)).run(graph)
        verify_graph(graph)
    return graph


def directive(name, text):
    found = re.search(rf"^# {name}(?:: (.*))?$", text, re.MULTILINE)
    return found and (found[1] or "")


@pytest.mark.parametrize("case", CASES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_case(case, golden):
    text, name = case.read_text(), case.parent.name
    target = load_target("small8", dict(setting.split("=") for setting in (directive("set", text) or "").split()))
    before = run(parse_graph(text, case.name), (directive("after", text) or "").split(), target)
    if message := directive("error", text):
        with pytest.raises(Error, match=re.escape(message)):
            run(before, [name], target)
        return
    after = print_graph(run(before, [name], target))
    assert print_graph(parse_graph(after)) == after
    assert (after == print_graph(before)) == (directive("unchanged", text) is not None)
    if directive("unchanged", text) is None:
        golden(case.with_suffix(".expected.graph"), after)


def test_every_pass_has_a_golden():
    assert sorted({path.parent.name for path in Path(__file__).parent.glob("golden/*/*.expected.graph")}) == NAMES


def test_the_passes_import_without_torch():
    program = "import sys\nfrom togsim_graph_passes import *\nassert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], check=True)
