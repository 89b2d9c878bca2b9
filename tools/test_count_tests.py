import json
import sys
from pathlib import Path

import pytest

from tools import count_tests

CASES = "<testsuites><testsuite><testcase/><testcase/>{}</testsuite></testsuites>"
UNBUILT = {"id": {"targetCompleted": {}}, "aborted": {}}


@pytest.mark.parametrize(
    ("third_case", "status", "others", "line"),
    [
        ("<testcase/>", "PASSED", [{"id": {}, "finished": {"overallSuccess": True}}], "3 passed, 0 failed"),
        ("<testcase><failure/></testcase>", "FAILED", [], "2 passed, 1 failed"),
        ("", "TIMEOUT", [UNBUILT], "2 passed, 2 failed"),
        ("<testcase><skipped/></testcase>", "PASSED", [{"id": {}, "finished": {}}], "2 passed, 1 failed"),
    ],
)
def test_cases_are_counted_and_no_failure_is_lost(
    third_case: str,
    status: str,
    others: list[dict],
    line: str,
    tmp_path: Path,
    monkeypatch: pytest.MonkeyPatch,
    capsys: pytest.CaptureFixture[str],
) -> None:
    cases, events = tmp_path / "test.xml", tmp_path / "events.json"
    cases.write_text(CASES.format(third_case))
    result = {"status": status, "testActionOutput": [{"name": "test.xml", "uri": cases.as_uri()}]}
    events.write_text("\n".join(json.dumps(event) for event in [{"id": {}, "testResult": result}, *others]))
    monkeypatch.setattr(sys, "argv", ["count_tests", str(events)])
    count_tests.main()
    assert capsys.readouterr().out == f"{line}\n"
