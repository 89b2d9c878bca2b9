"""The trials of a search and their Pareto front as one web page."""

from collections.abc import Mapping, Sequence
from typing import Any

from togsim_report.page.assembly import assemble


def front_to_html(
    title: str,
    facts: Sequence[tuple[str, str]],
    settings: Sequence[str],
    objectives: Sequence[str],
    rows: Sequence[Mapping[str, Any]],
) -> str:
    """Each row has its `trial`, its `settings`, whether it is `pareto`, and its figures or its `error`."""
    data = {"title": title, "facts": facts, "settings": settings, "objectives": objectives, "rows": rows}
    return assemble("front.html", ["front.js"], data)
