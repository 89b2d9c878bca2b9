"""The templates' matmuls that prime the arrays for the next trip, and what that saves."""

from collections.abc import Sequence

from attrs import evolve, frozen

from togsim_codegen.templates.overlap import Overlapped
from togsim_codegen.templates.tile_matmul import TileMatmul
from togsim_cost_model.cost import Cost
from togsim_ir.scalars import Scalar
from togsim_loops.emission import Action, Emission
from togsim_loops.pipeline import total_cost
from togsim_loops.priming import emit_priming, first_step
from togsim_target import CompilerTarget

# Of the idle cycles that priming could fill, the share that it does. It has to pay for its longer code too.
_FILLED_SHARE, _CODE_SHARE = 0.8, 0.01


def _crossing(target: CompilerTarget) -> Cost:
    """The next loads are issued only after it, so where they set the pace, DRAM stands idle for that long."""
    return Cost(dram=target.sa_rows + target.sa_cols)


@frozen(eq=False)
class Primed:
    """The one matmul of each of so many `trips`. The actions `after` it are not its own, but may hide behind it."""

    work: TileMatmul | Overlapped
    after: Sequence[Action]
    trips: int

    @property
    def _matmul(self) -> TileMatmul:
        return self.work.matmul if isinstance(self.work, Overlapped) else self.work

    def cost(self, target: CompilerTarget) -> Cost:
        plain, cut, rest = self.work.cost(target), self._matmul.cut, total_cost(self.after, target).core
        blocks = self.work.work(target)[0] * self.work.finish.share if isinstance(self.work, Overlapped) else 0
        idle = plain.core + rest - max(cut.feeding + blocks + rest, cut.rounds * cut.round_cycles)
        most = _crossing(target).dram + min(2, cut.rounds) * cut.round_cycles
        saved = _FILLED_SHARE * min(idle, most) * (1 - 1 / self.trips)
        return plain + Cost(_CODE_SHARE * plain.core - saved) + _crossing(target)

    def emit(self, here: Emission) -> None:
        matmul, target = self.work.op(here), self._matmul.target
        emit_priming(matmul, first_step(matmul, here, target), self._matmul.op, here, target)


@frozen(eq=False)
class PrimedPair:
    """Two matmuls on each of so many `trips`. The second takes what the work on the first one's blocks makes."""

    first: Overlapped
    second: TileMatmul
    trips: int

    def cost(self, target: CompilerTarget) -> Cost:
        cut, (work, late), crossing = self.first.matmul.cut, self.first.work(target), _crossing(target)
        first = max(cut.feeding + work, cut.cycles - cut.round_cycles + late)
        # The next trip's first pushes fill about half of the wait for the second matmul. Nothing primes the first trip.
        unprimed = (2 * crossing.dram + cut.round_cycles) / self.trips
        return Cost(first - crossing.dram / 2 + unprimed) + crossing + self.second.cost(target)

    def emit(self, here: Emission) -> None:
        target, first = self.second.target, self.first.op(here)
        end = Scalar(first.rounds(target) + first.lag(target))
        evolve(first, steps=(first_step(first, here, target), end)).emit()
        emit_priming(self.second.op(here), Scalar(0), self.first.matmul.op, here, target)
