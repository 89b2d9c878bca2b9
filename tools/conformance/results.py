"""Outcomes, the file that keeps them, and the views of them."""

import json
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from enum import IntEnum
from pathlib import Path

from attrs import frozen

_BEGIN, _END = "<!-- conformance: begin -->\n", "<!-- conformance: end -->\n"


class Verdict(IntEnum):
    """From best to worst. RANDOM gave the right shapes and types, with values that cannot equal PyTorch's."""

    PASSED = 0
    RANDOM = 1
    REFUSED = 2
    WRONG = 3
    CRASHED = 4

    @property
    def word(self) -> str:
        return self.name.lower()


@frozen(order=True)
class Outcome:
    verdict: Verdict
    detail: str = ""


# By the entry's name and the suite's.
type Results = Mapping[tuple[str, str], Outcome]


def append(path: Path, name: str, suite: str, outcome: Outcome) -> None:
    record = {"op": name, "suite": suite, "verdict": outcome.verdict.word, "detail": outcome.detail}
    with path.open("a") as file:
        # The break comes first, in case an interrupted run left half a line.
        file.write("\n" + json.dumps(record))


def load(path: Path) -> dict[tuple[str, str], Outcome]:
    """A later line replaces an earlier one. An entry whose line cannot be read is simply judged again."""
    results = {}
    for line in path.read_text(errors="replace").splitlines() if path.exists() else []:
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            record = json.loads(line)
            results[record["op"], record["suite"]] = Outcome(Verdict[record["verdict"].upper()], record["detail"])
    return results


def summary(results: Results) -> str:
    """A Markdown table of how many entries have each verdict."""
    counts = Counter((suite, outcome.verdict) for (_, suite), outcome in results.items())
    rows = [["suite", "entries", *(verdict.word for verdict in Verdict)], ["---"] * (len(Verdict) + 2)]
    for suite in sorted({suite for suite, _ in counts}):
        numbers = [counts[suite, verdict] for verdict in Verdict]
        rows.append([suite, *map(str, (sum(numbers), *numbers))])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def _listing(results: Results) -> str:
    """A row for each combination of verdicts, with every entry that has it."""
    suites = sorted({suite for _, suite in results})
    rows: dict[tuple[int, ...], list[str]] = {}
    for name in sorted({name for name, _ in results}, key=str.lower):
        verdicts = tuple(results[name, suite].verdict if (name, suite) in results else len(Verdict) for suite in suites)
        rows.setdefault(verdicts, []).append(f"`{name}`")
    words = [*(verdict.word for verdict in Verdict), "-"]
    lines = [[*suites, "entries"], ["---"] * (len(suites) + 1)]
    lines += [[*(words[verdict] for verdict in verdicts), " ".join(rows[verdicts])] for verdicts in sorted(rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def with_tables(page: str, results: Results) -> str:
    """The page with new tables between its two markers, or at its end if it has none."""
    before, _, rest = page.partition(_BEGIN)
    return f"{before}{_BEGIN}{summary(results)}\n{_listing(results)}{_END}{rest.partition(_END)[2]}"
