"""The manual's links lead somewhere, and the examples of its first page work. //tests/long:manual runs all pages."""

import re
from pathlib import Path

import pytest

from tests.manual import PAGES, ROOT, run_page


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_between_pages(page: str) -> None:
    text = (ROOT / page).read_text(encoding="utf-8")
    for file, anchor in re.findall(r"\]\(([\w./]+\.md)?(?:#([\w-]+))?\)", text):
        linked = (ROOT / page).parent / file if file else ROOT / page
        assert linked.exists() and (not anchor or anchor in anchors(linked)), f"{file}#{anchor}"


def test_usage(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    assert run_page("docs/usage.md", monkeypatch) >= 3
