"""Runs the examples on a page of the manual, in order, in the current folder.

A Python or YAML block that starts with a comment such as `# model.py` is that file. A block marked `python fragment`,
and a command with [placeholders], only show a form.
"""

import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

import pytest

import togsim_command

ROOT = Path(__file__).absolute().parents[1]
PAGES = ["README.md", "CHANGELOG.md", *sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))]

_BLOCK = re.compile(r"^```(\w*)([^\n]*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
_FILE = re.compile(r"# ([\w.]+\.(py|yml))\n")
_TOOL = re.compile(
    rf"(?:tools/bazel run //tools:|togsim )({'|'.join(togsim_command.TOOLS)}|--version)(?: --(?= ))?(.*)"
)
# What pages take for granted that the reader has.
_GIVEN = {
    "model.py": "import torch\nmodel, inputs = torch.nn.Linear(256, 128), (torch.randn(64, 256),)\n",
    "chip.yml": "vpu_num_lanes: 32\n",
}


def blocks(page: str) -> Iterator[tuple[str, bool, str]]:
    """Each block's language, whether it is a fragment, and its text."""
    for language, mark, text in _BLOCK.findall((ROOT / page).read_text(encoding="utf-8")):
        yield language, mark.strip() == "fragment", text


def run_page(page: str, patch: pytest.MonkeyPatch) -> int:
    """Returns how many examples ran."""
    Path("examples").symlink_to(ROOT / "examples")
    for name, text in _GIVEN.items():
        Path(name).write_text(text)
    module, ran = ModuleType(f"page_{Path(page).stem}"), 0
    patch.setitem(sys.modules, module.__name__, module)
    patch.setattr(sys, "path", [*sys.path, str(Path.cwd())])
    for number, (language, fragment, text) in enumerate(blocks(page)):
        if language in ("python", "yaml") and (file := _FILE.match(text)):
            Path(file[1]).write_text(text)
        elif language == "python" and not fragment:
            script = Path(f"block{number}.py").absolute()
            script.write_text(text)
            exec(compile(text, script, "exec"), vars(module))
            ran += 1
        elif language == "sh" and not fragment:
            for line in text.replace("\\\n", "").splitlines():
                if (command := _TOOL.fullmatch(line)) and "[" not in line:
                    assert togsim_command.main([command[1], *shlex.split(command[2], comments=True)]) == 0, line
                    ran += 1
    return ran
