"""Puts a page together from this folder's files."""

import json
from collections.abc import Sequence
from pathlib import Path
from string import Template


def assemble(template: str, scripts: Sequence[str], data: object) -> str:
    """One file, which needs no network. The scripts find `data` in `page`."""
    # Only a command that writes a page should pay for this import.
    from plotly.offline import get_plotlyjs

    def text(name: str) -> str:
        return Path(__file__).with_name(name).read_text(encoding="utf-8")

    return Template(text(template)).substitute(
        style=text("page.css"),
        plotly=get_plotlyjs(),
        # The user's names reach the page only as JSON strings, in which nothing can end the script element.
        data=json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"),
        script="\n".join(map(text, ("common.js", *scripts))),
    )
