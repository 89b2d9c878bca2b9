"""Makes a failing recipe as small as it will go."""

from collections.abc import Callable, Iterator

import torch
from attrs import evolve

from tools.fuzz.recipe import Recipe, write_program


def shrink(recipe: Recipe, still_fails: Callable[[Recipe], bool], budget: int) -> Recipe:
    """Takes each simplification that still fails, until none does or `budget` programs have run."""
    tried = {_identity(recipe)}
    while True:
        for candidate in _simpler(recipe):
            if len(tried) > budget:
                return recipe
            if (identity := _identity(candidate)) not in tried:
                tried.add(identity)
                if still_fails(candidate):
                    recipe = candidate
                    break
        else:
            return recipe


def _identity(recipe: Recipe) -> str:
    return f"{write_program(recipe).source}{recipe.settings}"


def _without[T](items: tuple[T, ...], position: int) -> tuple[T, ...]:
    return items[:position] + items[position + 1 :]


def _simpler(recipe: Recipe) -> Iterator[Recipe]:
    """The boldest come first."""
    moves, shape, trail = recipe.moves, recipe.shape, write_program(recipe).trail
    for count in range(1, len(moves)):
        yield evolve(recipe, moves=moves[:count])
        yield evolve(recipe, shape=trail[-count - 1].shape, dtype=trail[-count - 1].dtype, moves=moves[-count:])
    for position in range(1, len(moves) - 1):
        yield evolve(recipe, moves=_without(moves, position))
    yield evolve(recipe, moves=tuple(evolve(move, kept=False) for move in moves))
    yield evolve(recipe, moves=tuple(evolve(move, back=0) for move in moves))
    yield evolve(recipe, settings=())
    yield evolve(recipe, dtype=torch.float32)
    for axis, size in enumerate(shape):
        for smaller in (2, size // 2 + 1):
            if smaller < size:
                yield evolve(recipe, shape=(*shape[:axis], smaller, *shape[axis + 1 :]))
        yield evolve(recipe, shape=_without(shape, axis))
    for longest in (3, 9, 33):
        yield evolve(recipe, longest=min(longest, recipe.longest))
    # The others are measured against the lanes, so the lanes go only with all of them.
    for position in range(1, len(recipe.settings)):
        if recipe.settings[position][0] != "vpu_vector_length_bits" or position == len(recipe.settings) - 1:
            yield evolve(recipe, settings=_without(recipe.settings, position))
