"""A recipe is the few choices from which a program follows. Any edit of one still gives a well-conditioned program."""

import math
import random
from collections.abc import Callable, Mapping

import torch
from attrs import evolve, frozen

from togsim_target import Target, load_target
from tools.fuzz import arithmetic, movement
from tools.fuzz.conditioning import Unfit, Value
from tools.fuzz.draft import Draft

type Rule = Callable[[Draft, Value], Value]

PRESET = "small8"
SCRATCHPAD = "vpu_spad_size_kb_per_lane"

# How often each is tried. Those that suit few values are tried more.
RULES: Mapping[Rule, int] = {
    arithmetic.unary: 7,
    arithmetic.binary: 9,
    arithmetic.where: 2,
    arithmetic.cast: 3,
    arithmetic.reduce: 8,
    arithmetic.normalize: 3,
    arithmetic.matmul: 7,
    arithmetic.convolve: 5,
    arithmetic.pool: 3,
    movement.permute: 4,
    movement.reshape: 3,
    movement.cut: 3,
    movement.rearrange: 4,
    movement.pad: 4,
    movement.concatenate: 2,
    movement.gather: 5,
    movement.look_up: 3,
    movement.scatter: 2,
    movement.accumulate: 3,
    movement.overwrite: 1,
}
_LONGEST, _USUAL_ELEMENTS = 257, 20_000


@frozen
class Move:
    """One use of a rule. The program also returns its result if it is `kept`."""

    rule: Rule
    seed: int
    kept: bool = False


@frozen
class Recipe:
    """The first input, the moves that follow from it, and the settings that change the preset."""

    shape: tuple[int, ...]
    dtype: torch.dtype
    seed: int
    moves: tuple[Move, ...]
    settings: tuple[tuple[str, object], ...]
    longest: int = _LONGEST

    @property
    def target(self) -> Target:
        return load_target(PRESET, dict(self.settings))


@frozen(eq=False)
class Program:
    """`trail` has the first input, and then the latest value after each move."""

    source: str
    outputs: tuple[Value, ...]
    trail: tuple[Value, ...]


def write_program(recipe: Recipe) -> Program:
    """A move that does not suit the latest value is left out."""
    draft = Draft(random.Random(recipe.seed), recipe.longest)
    trail, outputs = [draft.tensor(recipe.shape, recipe.dtype)], []
    for move in recipe.moves:
        attempt = draft.fork(move.seed)
        try:
            trail.append(move.rule(attempt, trail[-1]))
        except Unfit:
            trail.append(trail[-1])
            continue
        draft = attempt
        outputs += [trail[-1]] * move.kept
    outputs = list(dict.fromkeys([*outputs, trail[-1]]))
    return Program(draft.source(outputs), tuple(outputs), tuple(trail))


def random_recipe(seed: int) -> Recipe:
    choices = random.Random(seed)
    dtype = choices.choice(arithmetic.DTYPES + arithmetic.FLOATS[:3] + (torch.float32,) * 5)
    recipe = Recipe(_random_shape(choices), dtype, seed, (), _random_settings(choices))
    length = choices.randint(1, 5)
    while len(recipe.moves) < length:
        (rule,) = choices.choices(list(RULES), list(RULES.values()))
        longer = evolve(recipe, moves=(*recipe.moves, Move(rule, choices.getrandbits(32), choices.random() < 0.15)))
        *_, before, after = write_program(longer).trail
        recipe = recipe if after is before else longer
    return recipe


def _random_shape(choices: random.Random) -> tuple[int, ...]:
    draft, shape = Draft(choices, _LONGEST), list[int]()
    rank = choices.choice((1, 2, 2, 2, 2, 3, 3, 3, 4, 4, 5, 6))
    if choices.random() < 0.04:
        # Many tiles of a real chip.
        return choices.randint(500, 2000), choices.choice((96, 128, 200))
    if rank < 3 and choices.random() < 0.3:
        shape.append(choices.randint(300, 5000))
    while len(shape) < rank:
        shape.append(draft.extent(min(_USUAL_ELEMENTS // math.prod(shape), 7 if rank > 4 else _LONGEST)))
    choices.shuffle(shape)
    return tuple(shape)


def _random_settings(choices: random.Random) -> tuple[tuple[str, object], ...]:
    lanes = choices.choice((4, 4, 8, 8, 16, 32, 64, 128))
    settings: dict[str, object] = {
        "vpu_num_lanes": lanes,
        "vpu_vector_length_bits": choices.choice((64, 128, 256, 256, 512)),
        "num_systolic_array_per_core": choices.randint(1, 4),
        "sa_weight_buffer_depth": choices.choice((1, 2, 2)),
    }
    for side in ("sa_rows", "sa_cols"):
        if choices.random() < 0.2:
            settings[side] = lanes // 2
    if choices.random() < 0.15:
        settings["codegen_compiler_optimization"] = choices.choice(("none", ["fusion"], ["subtile"]))
    if choices.random() < 0.25:
        settings["num_cores"] = choices.choice((2, 3, 4))
    if choices.random() < 0.15:
        settings["codegen_profile"] = "xla"
    if choices.random() < 0.6:
        # A few KiB beyond the stack force several tiles, and reductions that stream.
        stack_kb = math.ceil(load_target(PRESET, settings).stack_bytes / lanes / 1024)
        settings[SCRATCHPAD] = stack_kb + choices.choice((2, 4, 8))
    return tuple(settings.items())
