"""The templates' matmuls that prime the arrays for the next trip, and what that saves."""

import math
from collections.abc import Sequence
from functools import partial

from attrs import evolve, frozen

from togsim_codegen.templates.overlap import Overlapped
from togsim_codegen.templates.tile_matmul import TileMatmul
from togsim_cost_model.cost import Cost
from togsim_ir.control import branch
from togsim_ir.matmul import Matmul
from togsim_ir.scalars import Scalar
from togsim_loops.emission import Action, Emission
from togsim_loops.pipeline import emit_all, total_cost
from togsim_loops.priming import Interludes, emit_priming, first_step
from togsim_target import CompilerTarget

# Of the idle cycles that priming could fill, the share that it does. It has to pay for its longer code too.
_FILLED_SHARE, _CODE_SHARE = 0.8, 0.01


def _crossing(target: CompilerTarget) -> Cost:
    """The next loads are issued only after it, so where they set the pace, DRAM stands idle for that long."""
    return Cost(dram=target.sa_rows + target.sa_cols)


@frozen(eq=False)
class Primed:
    """The one matmul of each of so many `trips`. The actions `after` it are not its own, but may hide behind it.

    Its `prologue` computes an operand, and runs during the trip before.
    """

    work: TileMatmul | Overlapped
    after: Sequence[Action]
    trips: int
    prologue: Sequence[Action] = ()

    @property
    def _matmul(self) -> TileMatmul:
        return self.work.matmul if isinstance(self.work, Overlapped) else self.work

    def cost(self, target: CompilerTarget) -> Cost:
        plain, cut, rest = self.work.cost(target), self._matmul.cut, total_cost(self.after, target).core
        blocks = self.work.work(target)[0] * self.work.finish.share if isinstance(self.work, Overlapped) else 0
        plain += total_cost(self.prologue, target)
        blocks += total_cost(self.prologue, target).core
        idle = plain.core + rest - max(cut.feeding + blocks + rest, cut.rounds * cut.round_cycles)
        most = _crossing(target).dram + min(2, cut.rounds) * cut.round_cycles
        saved = _FILLED_SHARE * min(idle, most) * (1 - 1 / self.trips)
        # With sub-tiles, the loads of the trip that is primed are still under way.
        waits = max(0, 1 - 2 / self.trips) * (self._matmul.weights.num_subtiles == 1 or bool(self.prologue))
        return plain + Cost(_CODE_SHARE * plain.core - saved) + _crossing(target) * waits

    def emit(self, here: Emission) -> None:
        assert here.neighbours is not None
        prologue = partial(emit_all, self.prologue)
        if self.prologue:
            branch(here.neighbours.is_first(), partial(prologue, here))
        matmul, target = self.work.op(here), self._matmul.target

        def following(there: Emission) -> Matmul:
            return evolve(self._matmul.op(there), extra_lag=matmul.extra_lag)

        emit_priming(matmul, first_step(matmul, here, target), following, here, target, prologue=prologue)


@frozen(eq=False)
class PrimedPair:
    """Two matmuls on each of so many `trips`. The second takes what the work on the first one's blocks makes."""

    first: Overlapped
    second: TileMatmul
    trips: int

    @staticmethod
    def balanced(first: Overlapped, second: TileMatmul, trips: int) -> "PrimedPair":
        """Work on blocks that the first matmul cannot hide is shared out by the core's idle time during each."""
        (work, _), blocks = first.work(second.target), math.prod(first.counts)
        before, after = (max(0, each.cut.cycles - each.cut.feeding) for each in (first.matmul, second))
        deferred = min(blocks - 1, round(blocks * after / (before + after))) if work > before and after else 0
        pair = PrimedPair(evolve(first, deferred=deferred), second, trips)
        return pair if deferred and pair._steps_between else PrimedPair(first, second, trips)

    @property
    def _steps_between(self) -> int:
        """So many of the second matmul's steps come before each deferred block, and need only the blocks before it."""
        second, target, blocks = self.second, self.second.target, math.prod(self.first.counts)
        turns = math.prod(second.blocks) * (1 if target.is_output_stationary else second.summed)
        return turns // blocks * (blocks - 1) // (target.num_systolic_array_per_core * self.first.deferred)

    def cost(self, target: CompilerTarget) -> Cost:
        cut, (work, late), crossing = self.first.matmul.cut, self.first.work(target), _crossing(target)
        deferred = work * self.first.deferred / math.prod(self.first.counts)
        first = max(cut.feeding + work - deferred, cut.cycles - cut.round_cycles + late * (not deferred))
        unhidden = max(0, self.second.cut.feeding + deferred - self.second.cut.cycles)
        # The next trip's first pushes fill about half of the wait for the second matmul. Nothing primes the first trip.
        unprimed = (2 * crossing.dram + cut.round_cycles) / self.trips
        return Cost(first + unhidden - crossing.dram / 2 + unprimed) + crossing + self.second.cost(target)

    def emit(self, here: Emission) -> None:
        target, first, deferred = self.second.target, _with_slack(self.first.op(here)), self.first.deferred
        end, done = Scalar(first.rounds(target) + first.lag(target)), math.prod(self.first.counts) - deferred
        evolve(first, steps=(first_step(first, here, target), end)).emit()
        interludes = (
            Interludes(deferred, self._steps_between, lambda number: self.first.emit_block(here, number + done))
            if deferred
            else None
        )
        second = _with_slack(self.second.op(here))
        emit_priming(
            second, Scalar(0), lambda there: _with_slack(self.first.matmul.op(there)), here, target, interludes
        )


def _with_slack(matmul: Matmul) -> Matmul:
    return evolve(matmul, extra_lag=1)
