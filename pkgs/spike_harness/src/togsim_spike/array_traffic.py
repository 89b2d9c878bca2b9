"""The rates and the multiply-accumulates of a compute tile's pushes, from the formats that they were made under."""

from collections import Counter
from collections.abc import Sequence

from togsim_isa_gemmini import ArrayFormat, ArrayType, Side
from togsim_spike import _spike
from togsim_target import ARRAY_TYPE_OF, MAC_EVENTS, ArrayPort, ArrayTraffic, Core, DType, Error


def _cell_type(run: _spike.ArrayTraffic, target: Core) -> str:
    pushed = ArrayFormat.of(run.format)
    name = pushed.cell_type or ARRAY_TYPE_OF[DType[ArrayType(run.element).name]]
    if not target.macs_per_cell(name):
        raise Error(f"a tile multiplies in {name}, which the arrays of {target.name} lack (sa_macs_per_cell)")
    if pushed.side is Side.INDICES and target.sa_sparsity == "none":
        raise Error(f"a tile pushes sparse weights, and the sa_sparsity of {target.name} is none")
    return name


def _macs_per_row(run: _spike.ArrayTraffic) -> float:
    """What one cell does for one row of the run."""
    pushed = ArrayFormat.of(run.format)
    inputs = run.port == ArrayPort.INPUTS
    if DType[(pushed.input_bytes if inputs else pushed.weight_bytes).name].is_pair:
        return 2
    return 0.5 if inputs and pushed.side is Side.INDICES else 1


def _rate(run: _spike.ArrayTraffic, target: Core) -> float:
    if run.port == ArrayPort.INPUTS or (run.port == ArrayPort.WEIGHTS and target.is_output_stationary):
        return target.macs_per_cell(_cell_type(run, target)) / _macs_per_row(run)
    if run.port == ArrayPort.WEIGHTS:
        return target.weights_per_cell(_cell_type(run, target)) / _macs_per_row(run)
    return 1


def traffic_of(runs: Sequence[_spike.ArrayTraffic], target: Core) -> tuple[ArrayTraffic, ...]:
    def timed(run: _spike.ArrayTraffic) -> ArrayTraffic:
        port, rate = ArrayPort(run.port), _rate(run, target)
        planes = ArrayFormat.of(run.format).planes if port is ArrayPort.INPUTS else 1
        return ArrayTraffic(port, run.array, run.slot, run.rows, run.first_cycle, run.last_cycle, rate, planes)

    return tuple(map(timed, runs))


def macs_of(runs: Sequence[_spike.ArrayTraffic], target: Core) -> Counter[str]:
    """By their events' names. Every cell works on each row that streams by, whether it has useful work or padding."""
    streamed, macs = ArrayPort.WEIGHTS if target.is_output_stationary else ArrayPort.INPUTS, Counter[str]()
    for run in (run for run in runs if run.port == streamed):
        macs[MAC_EVENTS[_cell_type(run, target)]] += int(
            run.rows * _macs_per_row(run) * target.sa_rows * target.sa_cols
        )
    return macs
