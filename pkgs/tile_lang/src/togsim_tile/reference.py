"""Writes the table of ops for docs/tile_language.md."""

import sys

from togsim_tile.table import OPS


def table() -> str:
    """Ops with one type rule share a row."""
    rules = dict.fromkeys(op.rule.text for op in OPS.values())
    rows = [(", ".join(f"`{op.spelling}`" for op in OPS.values() if op.rule.text == rule), rule) for rule in rules]
    lines = [("Ops", "Types"), ("---", "---"), *rows]
    return "".join(f"| {ops.replace('|', '\\|')} | {types} |\n" for ops, types in lines)


if __name__ == "__main__":
    sys.stdout.write(table())
