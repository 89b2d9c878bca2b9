"""Starts the next trip's matmul while this trip's last results cross the arrays, which would otherwise run dry."""

from collections.abc import Callable
from functools import partial

from attrs import evolve, frozen

from togsim_ir.control import branch, repeat
from togsim_ir.matmul import Matmul
from togsim_ir.scalars import Scalar
from togsim_loops.emission import Emission
from togsim_target import Core


def first_step(matmul: Matmul, here: Emission, target: Core) -> Scalar:
    """Of a trip's first matmul. The trip before has made the steps that only push."""
    assert here.neighbours is not None
    return here.neighbours.is_first().select(0, matmul.lag(target))


@frozen
class Interludes:
    """Vector work that fills the core's idle time during a matmul: `count` pieces, one after every so many `steps`."""

    count: int
    steps: int
    emit: Callable[[Scalar], None]


def emit_priming(
    last: Matmul,
    start: Scalar,
    following: Callable[[Emission], Matmul],
    here: Emission,
    target: Core,
    interludes: Interludes | None = None,
    prologue: Callable[[Emission], None] = lambda there: None,
) -> None:
    """Runs a trip's last matmul from this step on, and between its pushes and its last pops begins the `following`.

    The `prologue` computes that one's operands, while the arrays work off what has been pushed.
    """
    rounds, neighbours, count = last.rounds(target), here.neighbours, interludes.count if interludes else 0
    assert neighbours is not None

    def prime() -> None:
        prologue(there := neighbours.following())
        first = following(there)
        evolve(first, steps=(Scalar(0), Scalar(first.lag(target)))).emit()

    with repeat(count + 2) as part:
        pushes = part.equals(count)
        first, end = pushes.select(start, rounds), pushes.select(rounds, rounds + last.lag(target))
        if interludes:
            first = (part < count + 1).select(start + part * interludes.steps, rounds)
            end = (part < count).select(first + interludes.steps, end)
        evolve(last, steps=(first, end)).emit()
        if interludes:
            branch(part < count, partial(interludes.emit, part))
        branch(pushes, lambda: branch(neighbours.has_following(), prime))
