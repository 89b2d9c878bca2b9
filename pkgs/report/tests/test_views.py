"""The files made from a report, and the comparison of two. The page's drawing is tested in a browser."""

import csv
import io
import json
from html.parser import HTMLParser
from itertools import pairwise

import pytest
from attrs import evolve
from samples import CHIP, HOSTILE, kernel, report_of

from togsim_report import Listing, Report, Summary, print_diff, to_csv, to_html, to_perfetto
from togsim_target import VERSION, Error, load_target

REPORT = report_of(5, HOSTILE)
UNTIMED = evolve(REPORT, mode="compile", cycles=None, kernels=(evolve(REPORT.kernels[1], timing=None, units=()),))


def test_every_unit_of_every_core_sums_to_the_total() -> None:
    data = REPORT.to_dict()
    assert (data["schema_version"], data["tool_version"]) == (1, VERSION)
    assert [(unit["core"], unit["unit"]) for unit in data["units"]] == [
        (core, unit) for core in (0, 1) for unit in ("vector", "dma", "array0")
    ]
    on_core_1 = sum(each.timing.cycles for each in REPORT.kernels[1::2])
    assert data["units"][5] == {
        "core": 1,
        "unit": "array0",
        "busy": on_core_1 // 2,
        "stalled": {"memory": on_core_1 // 2},
        "idle": REPORT.cycles - on_core_1,
    }
    assert (data["utilisation"]["array"], data["utilisation"]["array_occupancy"]) == (0.125, 0.25)
    assert Report.from_dict(json.loads(REPORT.to_json())) == REPORT


def test_csv_has_a_row_a_kernel_and_no_formula() -> None:
    rows = list(csv.DictReader(io.StringIO(to_csv(REPORT), newline="")))
    assert [int(row["cycles"]) for row in rows] == [each.timing.cycles for each in REPORT.kernels]
    assert (rows[0]["name"], rows[1]["name"], rows[1]["array_utilisation"]) == (f"'{HOSTILE}", "k1", "0.125")
    assert sum(float(row["energy_j"]) for row in rows) == pytest.approx(REPORT.energy.total_j)
    assert not any(cell.lstrip().startswith(("=", "+", "-", "@")) for row in rows for cell in row.values())
    assert next(csv.DictReader(io.StringIO(to_csv(UNTIMED))))["cycles"] == ""


def test_the_trace_has_every_kernel_and_byte_and_no_overlap() -> None:
    events = json.loads(to_perfetto(REPORT))["traceEvents"]
    threads = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
    slices = [event for event in events if event["ph"] == "X"]
    assert [(each["name"], round(each["dur"] * 1000)) for each in slices if threads[each["tid"]] == "kernels"] == [
        (each.name, each.timing.cycles) for each in REPORT.kernels
    ]
    for thread in threads:
        for one, following in pairwise(each for each in slices if each["tid"] == thread):
            assert round((one["ts"] + one["dur"]) * 1000) <= round(following["ts"] * 1000)
    steps = pairwise(event for event in events if event["ph"] == "C")
    moved = sum(one["args"]["GB/s"] * (following["ts"] - one["ts"]) * 1000 for one, following in steps)
    assert moved == pytest.approx(REPORT.total.read_bytes)
    assert [event["ph"] for event in events if event["name"] == "stream 3"] == ["b", "e"]


def test_the_page_holds_names_only_as_data_and_links_to_nothing() -> None:
    tags, texts = [], []

    class Parser(HTMLParser):
        def handle_starttag(self, tag, attributes):
            tags.append((tag, dict(attributes)))

        def handle_data(self, data):
            texts.append((tags[-1][1].get("id") if tags else None, data))

    Parser().feed(to_html(REPORT, lambda _: Listing(HOSTILE, "ret")))
    assert [tag for tag, _ in tags if tag in ("script", "img", "b")] == ["script"] * 3
    assert {attributes.get("src", attributes.get("href")) for _, attributes in tags} == {None, "data:,"}
    data = json.loads("".join(text for owner, text in texts if owner == "data"))
    assert (data["report"]["kernels"][0]["name"], data["texts"]) == (HOSTILE, [HOSTILE, "ret"])


def compared(before: Report, after: Report, most: int | None = None) -> list[list[str]]:
    print_diff(Summary.of(before.to_dict()), Summary.of(after.to_dict()), text := io.StringIO(), most)
    return [line.split() for line in text.getvalue().splitlines()]


def test_a_diff_shows_settings_totals_and_the_kernels_that_changed_most() -> None:
    before = evolve(REPORT, cycles=900, kernels=(kernel("same", 0, 100), kernel("a", 100, 700), kernel("b", 800, 100)))
    after = evolve(before, target=load_target(CHIP, {"core_freq_mhz": 500}), cycles=450)
    after = evolve(after, kernels=(kernel("same", 0, 100), kernel("a", 100, 350)))
    lines = compared(before, after)
    assert ["core_freq_mhz", "1000", "500"] in lines
    assert ["cycles", "900", "450", "-450", "0.500"] in lines
    assert [line for line in lines if line and line[0].startswith("layers")][:2] == [
        ["layers.0.a:", "a", "700", "350", "-350", "0.500"],
        ["layers.2.b:", "b", "100", "-", "-100"],
    ]
    assert compared(before, after, 1)[-1][:3] == ["2", "more", "kernels"]
    assert compared(before, evolve(before, kernels_compiled=9))[0][:3] == ["The", "reports", "agree"]


def test_a_diff_shows_energy_and_area_also_beside_a_report_that_has_none() -> None:
    smaller = REPORT.repriced(process_nm=7)
    lines = [line for line in compared(REPORT, smaller) if line]
    ratios = {line[0]: line[-1] for line in lines}
    assert ratios["energy_j"] == f"{smaller.energy.total_j / REPORT.energy.total_j:.3f}"
    assert ratios["area_mm2"] == f"{smaller.area_mm2.total / REPORT.area_mm2.total:.3f}"
    assert [line[2] for line in lines if line[0] == "Joules"] == ["components", "kernels"]
    without = evolve(REPORT, prices=None)
    assert ["power_w", "-"] in [line[:2] for line in compared(without, REPORT)]
    with pytest.raises(Error, match="has no counts"):
        without.repriced(process_nm=7)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_report_reads_as_a_shell_or_an_editor_saved_it(tmp_path, encoding: str) -> None:
    (tmp_path / "report.json").write_text(REPORT.to_json(), encoding=encoding, newline="\r\n")
    assert Summary.read(tmp_path) == Summary.of(REPORT.to_dict())


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (None, "cannot read .*a.json"),
        ("", "is not JSON"),
        ("[" * 100_000, "is not JSON"),
        ("[]", "no togsim report"),
        ('{"schema_version": 2}', "schema version 2"),
        (UNTIMED.to_json(), "mode compile counts no cycles"),
        (json.dumps(REPORT.to_dict() | {"macs": "many"}), "macs is 'many'"),
    ],
    ids=range(7),
)
def test_what_cannot_be_compared_is_refused(tmp_path, contents: str | None, message: str) -> None:
    if contents is not None:
        (tmp_path / "a.json").write_text(contents)
    with pytest.raises(Error, match=message):
        Summary.read(tmp_path / "a.json")
