"""What users stored with a released togsim opens whole. A folder of released/ has what one commit wrote."""

import json
import runpy
from pathlib import Path

import pytest

import togsim

RELEASES = sorted(Path(__file__).with_name("released").iterdir())
pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def stored_report(release):
    data = json.loads((release / "report.json").read_text())
    data["target"].pop("tiling_dram", None)
    return data


def assert_holds(new, old):
    """The new value may have more keys."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert_holds(new[key], value)
    elif isinstance(old, list):
        for pair in zip(new, old, strict=True):
            assert_holds(*pair)
    else:
        assert new == old


def test_a_report(release):
    report = togsim.Report.from_dict(json.loads((release / "report.json").read_text()))
    assert_holds(report.to_dict(), stored_report(release))
    assert (report.energy is None) == ("energy" not in stored_report(release))


def test_a_hardware_file(release):
    assert_holds(togsim.load_target(release / "chip.yml").to_dict(), stored_report(release)["target"])


@pytest.mark.parametrize("switches", [{}, {"codegen_compiler_optimization": "all"}])
def test_a_mapping_file_pins_its_kernels(release, switches):
    settings = {"codegen_mapping_strategy": "external", "codegen_external_mapping_file": release / "mappings.json"}
    target, script = togsim.load_target(release / "chip.yml", settings | switches), runpy.run_path(release / "model.py")
    kernels = togsim.run(script["model"], *script["inputs"], target=target, mode="compile").report.kernels
    pins = json.loads((release / "mappings.json").read_text())
    assert [kernel.mapping["chosen_by"] for kernel in kernels] == ["external"] * (len(pins) - 1)
    for kernel in kernels:
        assert_holds(kernel.mapping["parameters"], pins[kernel.mapping["key"].partition("@")[0]])
