"""Prints `N passed, N failed` for the test cases of one `bazel test`, from its --build_event_json_file."""

import json
import sys
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse
from xml.etree import ElementTree


def count(result: dict[str, Any]) -> tuple[int, int]:
    """The cases of one test process that passed and failed. A process that fails counts as at least one failure."""
    reports = [file["uri"] for file in result.get("testActionOutput", []) if file["name"] == "test.xml"]
    cases = [case for uri in reports for case in ElementTree.parse(unquote(urlparse(uri).path)).iter("testcase")]
    failed = sum(any(child.tag in ("failure", "error") for child in case) for case in cases)
    skipped = sum(case.find("skipped") is not None for case in cases)
    return len(cases) - failed - skipped, max(failed, int(result.get("status") != "PASSED"))


def main() -> None:
    events = [json.loads(line) for line in Path(sys.argv[1]).read_text().splitlines()]
    counts = [count(event["testResult"]) for event in events if "testResult" in event]
    unbuilt = sum(
        "targetCompleted" in event["id"] and not event.get("completed", {}).get("success") for event in events
    )
    succeeded = any(event.get("finished", {}).get("overallSuccess") for event in events)
    failed = sum(failures for _, failures in counts) + unbuilt
    print(f"{sum(passes for passes, _ in counts)} passed, {max(failed, int(not succeeded))} failed")


if __name__ == "__main__":
    main()
