"""Runs seeded mutations of the golden files through the verifier, each pass and the whole pipeline.

`mutation.py FIRST COUNT` prints a line for each mutant that ends in anything but a result or an Error, and then how
many were valid IR. Mutants run in child processes with limited time and memory, so a crash is one more such line.
"""

import os
import random
import re
import resource
import signal
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from multiprocessing import RawValue
from pathlib import Path

from togsim_ir import mlir_context, parse, verify
from togsim_ir.op_table import OPS
from togsim_ir.text import copy_module
from togsim_passes.pipeline import PASSES, lower_kernel
from togsim_target import Error, Target, load_target

SECONDS_PER_MUTANT = 20
MEMORY_BYTES = 4 << 30
TARGETS = [load_target("small8"), load_target("small8", {"vpu_unsupported": "xor:int32,add,mul:float32,where,lt"})]

NUMBERS = [0, 1, -1, 2, 3, 7, 8, 64, 65536, 2**31 - 1, 2**31, 2**32, 2**62, 2**63 - 1, -(2**63), 1 - 2**63, 2**64]
ELEMENTS = ["index", "i1", "i8", "i16", "i32", "i64", "f16", "bf16", "f32", "f64", "i0", "i7", "ui8", "i128", "f80"]
TYPES = [
    *(*ELEMENTS, "none", "!llvm.ptr", "tensor<4xf32>", "vector<4xf32>", "vector<f32>", "vector<[2]xf32>"),
    *("vector<[2]xi1>", "vector<[4]xi8>", "memref<64xf32>", "memref<?xf32>", "memref<*xf32>", "memref<2x64xf32>"),
]
VALUES = ['"load"', '"\\FF"', "true", "unit", "1.5", "[]", "array<i64>", "array<i32: 1>", "@kernel", "1 : i8", "f32"]
NAME, SSA_VALUE = r"\b\w+(?= =)", r"%[\w-]+"

type Mutation = Callable[[str, random.Random], str]


def substitution(pattern: str, choices: list[str] | None = None, everywhere: bool = False) -> Mutation:
    """Replaces a match with one of `choices`, or else with another match. `everywhere` replaces its equals too."""

    def mutate(text: str, rng: random.Random) -> str:
        found = list(re.finditer(pattern, text))
        if not found:
            return text
        old, new = rng.choice(found), rng.choice(choices or [each[0] for each in found])
        if everywhere:
            return re.sub(pattern, lambda each: new if each[0] == old[0] else each[0], text)
        return text[: old.start()] + new + text[old.end() :]

    return mutate


def edit_lines(text: str, rng: random.Random) -> str:
    """Deletes, duplicates, moves or swaps lines, or brings one from another golden."""
    lines = text.splitlines()
    first, second = rng.randrange(len(lines)), rng.randrange(len(lines))
    match rng.randrange(5):
        case 0:
            lines[first] = ""
        case 1:
            lines.insert(rng.choice([first, second]), re.sub(r"^\s*%[\w-]+ =", "%copy =", lines[first]))
        case 2:
            lines.insert(second, lines.pop(first))
        case 3:
            lines[first], lines[second] = lines[second], lines[first]
        case _:
            lines.insert(first, rng.choice(rng.choice(corpus()).splitlines()))
    return "\n".join(lines) + "\n"


def insert_arithmetic(text: str, rng: random.Random) -> str:
    """Passes an index through one more op, so that later ops use the result."""
    definitions = list(re.finditer(r"(%[\w-]+) = (?:arith\.\w+ .*: index|affine\..*)\n|scf\.for (%\w+) .*\n", text))
    if not definitions:
        return text
    where, name = rng.choice(definitions), f"%new{rng.randrange(1 << 30)}"
    old, number = where[1] or where[2], rng.choice(NUMBERS)
    op = rng.choice(["divsi", "remsi", "divui", "remui", "shli", "shrsi", "muli", "addi", "minui", "xori"])
    affine = rng.choice(["floordiv", "ceildiv", "mod", "*", "+"])
    made = rng.choice(
        [
            f"arith.{op} {old}, {name}c : index",
            f"arith.{op} {name}c, {old} : index",
            f"affine.apply affine_map<(d0) -> ((d0 * {rng.choice(NUMBERS)}) {affine} {number})>({old})",
            f"affine.apply affine_map<(d0) -> (d0 + {rng.choice(NUMBERS)} {affine} {number})>({old})",
        ]
    )
    rest = re.sub(re.escape(old) + r"(?![\w-])", name, text[where.end() :], count=rng.randrange(3))
    return f"{text[: where.end()]}{name}c = arith.constant {number} : index\n{name} = {made}\n{rest}"


MUTATIONS = [
    *[edit_lines] * 4,
    *[insert_arithmetic, substitution(SSA_VALUE)] * 3,
    *[substitution(r"(?<![\w%#])-?\d+", [*map(str, NUMBERS)])] * 4,
    substitution(r"(?<=[<x\[])\d+", [*map(str, NUMBERS)], everywhere=True),
    *[substitution(r"(?:\b|(?<=x))(?:index|[if]\d+)\b", ELEMENTS, everywhere) for everywhere in (False, True)],
    *[substitution(r"(?:memref|vector)<[^>]*>|\bindex\b", TYPES, everywhere) for everywhere in (False, True)],
    substitution(r"\b[a-z]+\.[a-z_.]+", [*OPS, "togsim.other", "gpu.launch", "emitc.verbatim", "builtin.module"]),
    substitution(r"arith\.\w+|math\.\w+", [name for name in OPS if name.startswith(("arith.", "math."))]),
    substitution(r"togsim\.\w+", [name for name in OPS if name.startswith("togsim.")]),
    substitution(NAME),
    substitution(NAME, ["sub_tile", "strided_axes", "length", "bound", "summed", "other"]),
    substitution(r'(?<=\w = )(?:array<[^>]*>|"\w*"|true|false|-?\d+)', [*VALUES, "false"]),
    substitution(r"\w+ = (?:array<[^>]*>|[^,{}<>\n]+), ?|%[\w-]+, |\bindex, ", [""]),
    substitution(r"@\w+", ["@kernel", "@tile_0", "@tile_9", "@togsim_trace", "@descriptor_0", '@"\\FF"']),
    substitution(r"[^\s\w]", [*"(){}<>[],:=#!^?*-", "", '"', " loc(unknown)"]),
]


@cache
def corpus() -> list[str]:
    """Every golden file without its comments, and each valid one in MLIR's generic form with locations too."""
    paths = sorted(Path(__file__).parent.glob("golden/*/*.mlir"))
    texts = [re.sub(r"(?m)^//.*\n", "", path.read_text()) for path in paths]
    generic = []
    with mlir_context():
        for text in texts:
            with suppress(Error):
                module = parse(text, TARGETS[0])
                generic.append(module.operation.get_asm(print_generic_op_form=True, enable_debug_info=True))
    return texts * 2 + generic


def mutant(seed: int) -> str:
    rng = random.Random(seed)
    text = rng.choice(corpus())
    for _ in range(rng.choice([1, 1, 1, 2, 3])):
        text = rng.choice(MUTATIONS)(text, rng)
    return text


def exercise(text: str, target: Target) -> bool:
    """Whether the text is valid. If so, each pass must refuse it or leave valid IR, alone and after those before it."""
    with mlir_context():
        try:
            original = parse(text, target)
        except Error:
            return False
        latest = original
        for kind in PASSES.values():
            for start in {id(each): each for each in (original, latest)}.values():
                module = copy_module(start)
                try:
                    kind(target).run_on_verified(module)
                except Error:
                    continue
                verify(module, target)
                if start is latest and not kind.name().startswith(("lower_transfer", "lower_vector", "lower_to_llvm")):
                    latest = module
    with suppress(Error):
        lower_kernel(text, target)
    return True


def main(first: int, count: int) -> None:
    seed, valid, end = RawValue("q", first), RawValue("q", 0), first + count
    corpus()
    while seed.value < end:
        if os.fork() == 0:
            resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
            while seed.value < end:
                signal.alarm(SECONDS_PER_MUTANT)
                try:
                    valid.value += exercise(mutant(seed.value), TARGETS[seed.value % len(TARGETS)])
                except Exception as error:
                    frame = traceback.extract_tb(error.__traceback__)[-1]
                    print(f"seed {seed.value}: {error!r} in {frame.name}", flush=True)
                seed.value += 1
            os._exit(0)
        if status := os.waitstatus_to_exitcode(os.wait()[1]):
            print(f"seed {seed.value}: the process ended with status {status}", flush=True)
            seed.value += 1
    print(f"{valid.value} of {count} mutants are valid")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
