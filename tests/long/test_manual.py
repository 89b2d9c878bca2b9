"""The examples on every page of the manual work."""

from pathlib import Path

import pytest

from tests.manual import PAGES, run_page

WITH_EXAMPLES = {
    "README.md",
    "docs/tutorial.md",
    "docs/library.md",
    "docs/usage.md",
    "docs/sweeps.md",
    "docs/studies.md",
    "docs/energy.md",
    "docs/llm.md",
    "docs/scheduling.md",
    "docs/tile_language.md",
}


@pytest.mark.parametrize("page", PAGES)
def test_page(page: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    assert run_page(page, monkeypatch) > 0 or page not in WITH_EXAMPLES
