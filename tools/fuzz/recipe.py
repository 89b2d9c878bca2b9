"""A recipe is the few choices from which a program follows. Any edit of one still gives a well-conditioned program."""

import math
import random
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

import torch
from attrs import evolve, frozen

from togsim_target import ARRAY_TYPES, Target, load_target
from tools.fuzz import arithmetic, movement, narrow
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
    arithmetic.rescale: 1,
    arithmetic.join: 2,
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
    narrow.round_to_float8: 2,
    narrow.quantised_matmul: 5,
    narrow.sparse_matmul: 2,
}
# A network is a long program, of many kernels that pass results to one another.
_NETWORK_RULES = {**RULES, arithmetic.matmul: 40, arithmetic.convolve: 20, arithmetic.rescale: 40, arithmetic.join: 35}
_REAL_CHIP: dict[str, object] = {"vpu_num_lanes": 128, SCRATCHPAD: 128}
_RATES = 0, 0.25, 1, 2, 2, 3, 4
_NETWORK_SHARE, _LARGE_SHARE = 0.2, 0.08
_LONGEST, _USUAL_ELEMENTS = 257, 20_000


@frozen
class Move:
    """One use of a rule, on the value of `back` moves ago. The program also returns its result if it is `kept`."""

    rule: Rule
    seed: int
    kept: bool = False
    back: int = 0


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


def _start(recipe: Recipe) -> tuple[Draft, list[Value]]:
    draft = Draft(random.Random(recipe.seed), recipe.longest)
    return draft, [draft.tensor(recipe.shape, recipe.dtype)]


def _make(move: Move, draft: Draft, trail: Sequence[Value]) -> tuple[Draft, Value]:
    """The longer draft, and its latest value. Raises Unfit if the move does not suit its operand."""
    longer = draft.fork(move.seed)
    return longer, move.rule(longer, trail[max(0, len(trail) - 1 - move.back)])


def write_program(recipe: Recipe) -> Program:
    """A move that does not suit its operand is left out. The end of every branch is an output."""
    (draft, trail), kept = _start(recipe), []
    for move in recipe.moves:
        value = trail[-1]
        with suppress(Unfit):
            draft, value = _make(move, draft, trail)
            kept += [value] * move.kept
        trail.append(value)
    ends = [value for value in draft.computed if value not in draft.used]
    outputs = list(dict.fromkeys([*kept, *ends, trail[-1]]))
    return Program(draft.source(outputs), tuple(outputs), tuple(trail))


def random_recipe(seed: int) -> Recipe:
    choices = random.Random(seed)
    kind = choices.random()
    if kind < _NETWORK_SHARE:
        return _with_moves(_network_start(choices, seed), choices, _NETWORK_RULES, choices.randint(8, 22), 0.2)
    dtype = choices.choice(arithmetic.DTYPES + arithmetic.FLOATS + arithmetic.FLOATS[:3] + (torch.float32,) * 2)
    shape, settings = _random_shape(choices), _random_settings(choices)
    if kind > 1 - _LARGE_SHARE:
        # Many tiles of a real chip, whose wide vectors make the largest spills.
        shape = choices.randint(500, 2000), choices.choice((96, 128, 200))
        settings = choices.choice((settings, _REAL_CHIP))
    return _with_moves(
        Recipe(shape, dtype, seed, (), tuple(settings.items())), choices, RULES, choices.randint(1, 5), 0
    )


def _network_start(choices: random.Random, seed: int) -> Recipe:
    dtype = choices.choice((*arithmetic.FLOATS, *(torch.float32,) * 4))
    images = (choices.randint(1, 2), choices.choice((3, 8, 17)), choices.randint(6, 20), choices.randint(6, 20))
    rows = (*(choices.randint(2, 3),) * (choices.random() < 0.3), choices.randint(8, 140), choices.randint(8, 140))
    shape, settings = choices.choice((images, rows, rows)), _random_settings(choices)
    if choices.random() < 0.35:
        settings["num_cores"] = choices.choice((2, 3, 4))
    if choices.random() < 0.7:
        # Room for a few of its tensors, but not for all that are live.
        room_bytes = choices.choice((1, 2, 3, 5)) * math.prod(shape) * dtype.itemsize
        target = load_target(PRESET, {key: value for key, value in settings.items() if key != SCRATCHPAD})
        settings[SCRATCHPAD] = 1 + math.ceil((target.stack_bytes + room_bytes) / target.lanes / 1024)
    return Recipe(shape, dtype, seed, (), tuple(settings.items()), longest=67)


def _with_moves(
    recipe: Recipe, choices: random.Random, rules: Mapping[Rule, int], count: int, branching: float
) -> Recipe:
    """`branching` is the chance that a move goes back to an earlier value."""
    (draft, trail), moves = _start(recipe), list[Move]()
    while len(moves) < count:
        (rule,) = choices.choices(list(rules), list(rules.values()))
        back = choices.randint(1, 4) if choices.random() < branching else 0
        move = Move(rule, choices.getrandbits(32), kept=choices.random() < min(0.15, 1 / count), back=back)
        with suppress(Unfit):
            draft, value = _make(move, draft, trail)
            trail.append(value)
            moves.append(move)
    return evolve(recipe, moves=tuple(moves))


def _random_shape(choices: random.Random) -> tuple[int, ...]:
    draft, shape = Draft(choices, _LONGEST), list[int]()
    rank = choices.choice((1, 2, 2, 2, 2, 3, 3, 3, 4, 4, 5, 6))
    if rank < 3 and choices.random() < 0.3:
        shape.append(choices.randint(300, 5000))
    while len(shape) < rank:
        shape.append(draft.extent(min(_USUAL_ELEMENTS // math.prod(shape), 7 if rank > 4 else _LONGEST)))
    choices.shuffle(shape)
    return tuple(shape)


def _random_settings(choices: random.Random) -> dict[str, object]:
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
        settings["codegen_profile"] = choices.choice(("xla", "xla", "gemmini"))
    if choices.random() < 0.25:
        settings["sa_dataflow"] = "output_stationary"
    if choices.random() < 0.5:
        settings["sa_sparsity"] = "2:4"
    if choices.random() < 0.4:
        settings["sa_macs_per_cell"] = ",".join(f"{name}:{choices.choice(_RATES)}" for name in ARRAY_TYPES)
    if choices.random() < 0.6:
        # A few KiB beyond the stack force several tiles, and reductions that stream.
        stack_kb = math.ceil(load_target(PRESET, settings).stack_bytes / lanes / 1024)
        settings[SCRATCHPAD] = stack_kb + choices.choice((2, 4, 8))
    return settings
