"""What a report and the simulators need to know of a kernel, beside its code."""

import math
from collections.abc import Iterable

import numpy as np

from togsim_ir.matmul_format import MatmulFormat
from togsim_target import Core
from togsim_tile.graph import Load, Nest, Node, Parameter, Product, Read, Step, Store, Write
from togsim_tile.lowering.analysis import Analysis
from togsim_tile.shapes import Ragged, position_at


def _macs(product: Product, nest: Nest) -> int:
    lengths = (*product.shape, product.operands[0].shape[-1])
    ragged = [length for length in lengths if isinstance(length, Ragged)]
    edges = list({loop: None for length in ragged for loop, _ in length.start.terms})
    trips = dict(zip(edges, np.ix_(*(np.arange(loop.trips) for loop in edges)), strict=True))
    valid = math.prod(np.clip(length.stop - position_at(length.start, trips), 0, length.size) for length in ragged)
    fixed = [length for length in lengths if isinstance(length, int)]
    return int(np.sum(valid)) * math.prod(fixed) * math.prod(each.loop.trips for each in nest if each.loop not in trips)


def widening_notes(analysis: Analysis, target: Core) -> tuple[str, ...]:
    products = (node for node in analysis.kept if isinstance(node, Product))
    formats = {MatmulFormat(each.operands[0].dtype, each.operands[1].dtype) for each in products}
    return tuple(sorted({note for each in formats for note in each.notes(target)}))


def count_macs(analysis: Analysis) -> int:
    """Without padding."""
    return sum(_macs(node, analysis.nests[node]) for node in analysis.kept if isinstance(node, Product))


def offsets_of(analysis: Analysis) -> list[Node]:
    """Those of every gather and scatter."""
    gathers = [node.operands for node in analysis.kept if isinstance(node, Load)]
    scatters = [step.operands[1:] for step in analysis.nests if isinstance(step, Store)]
    return [node for operands in (*gathers, *scatters) for node in operands]


def sources_of(nodes: Iterable[Node], analysis: Analysis) -> set[Parameter]:
    """The tensors on whose contents these values depend."""
    updates = [step for step in analysis.nests if isinstance(step, Write | Store)]
    pending: list[Step] = list(nodes)
    reached: set[Step] = set()
    while pending:
        if (step := pending.pop()) in reached:
            continue
        reached.add(step)
        pending += step.operands
        if isinstance(step, Read):
            pending += [each for each in updates if isinstance(each, Write) and each.cell is step.cell]
        elif isinstance(step, Load):
            parameter = step.window.parameter
            pending += [each for each in updates if isinstance(each, Store) and each.window.parameter == parameter]
    return {step.window.parameter for step in reached if isinstance(step, Load)}
