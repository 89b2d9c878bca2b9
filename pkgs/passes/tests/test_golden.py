"""Runs each golden/PASS/CASE.mlir through that pass. A new test is a new file.

The result must equal CASE.expected.mlir, which --update-goldens writes. A comment in the case can change that:
`// unchanged` if the pass must leave it alone, `// error: TEXT` if the pass must refuse it, and `// after: PASS...` for
passes to run first. `// set: KEY=VALUE` changes the target, which has one added instruction.
"""

import re
from collections.abc import Callable
from pathlib import Path

import pytest

from togsim_isa_gemmini import AddedInstruction
from togsim_passes.pipeline import PASSES, Additions, run_passes
from togsim_target import Error, load_target


def square_add(x, y):
    return x * x + y


ADDITIONS = Additions(
    [AddedInstruction("square_add", 0x0B, 0, 1, 2, "float32", square_add, 1, 1)], {"square_add": [square_add]}
)
CASES = sorted(path for path in Path(__file__).parent.glob("golden/*/*.mlir") if ".expected" not in path.suffixes)


def directive(name: str, text: str) -> str | None:
    found = re.search(rf"^// {name}(?:: (.*))?$", text, re.MULTILINE)
    return found and (found[1] or "")


@pytest.mark.parametrize("case", CASES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_case(case: Path, golden: Callable[[Path, str], None]) -> None:
    text, name = case.read_text(), case.parent.name
    target = load_target("small8", dict(setting.split("=") for setting in (directive("set", text) or "").split()))
    earlier = (directive("after", text) or "").split()
    if message := directive("error", text):
        with pytest.raises(Error, match=re.escape(message)):
            run_passes(text, [*earlier, name], target, ADDITIONS, file_name=case.name)
        return
    before = run_passes(text, earlier, target)
    if directive("unchanged", text) is not None:
        assert run_passes(before, [name], target, ADDITIONS) == before
    else:
        golden(case.with_suffix(".expected.mlir"), run_passes(before, [name], target, ADDITIONS))


def test_every_pass_has_a_golden_and_every_golden_a_case() -> None:
    goldens = set(Path(__file__).parent.glob("golden/*/*.expected.mlir"))
    assert {path.parent.name for path in goldens} == set(PASSES)
    assert goldens <= {case.with_suffix(".expected.mlir") for case in CASES}
