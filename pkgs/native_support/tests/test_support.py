"""Settings reach C++ by name with their own types, and releasing the GIL is safe."""

import importlib
import os
import subprocess
import sys
from pathlib import Path
from types import ModuleType

import pytest

FOLDER = Path("pkgs/native_support/tests").absolute()


@pytest.fixture
def probe(monkeypatch: pytest.MonkeyPatch) -> ModuleType:
    monkeypatch.syspath_prepend(FOLDER)
    return importlib.import_module("probe")


@pytest.mark.parametrize(
    ("reader", "value"),
    [
        ("integer", (1 << 62) + 1),
        ("real", 0.94),
        ("real", 940),
        ("flag", False),
        ("text", "output_stationary"),
        ("texts", ["erf", "tanh"]),
        ("reals_by_name", {"int8": 2, "fp32": 0.25}),
        ("optional_dict", {"sets": 128, "lru": True}),
        ("optional_dict", None),
    ],
)
def test_a_setting_arrives_whole(probe: ModuleType, reader: str, value: object) -> None:
    assert getattr(probe, reader)({"other": object(), "key": value}, "key") == value


def test_a_missing_setting_is_named(probe: ModuleType) -> None:
    with pytest.raises(ValueError, match="the setting sa_rows is missing"):
        probe.integer({"sa_cols": 8}, "sa_rows")


@pytest.mark.parametrize(
    ("reader", "value"),
    [
        ("integer", 2.5),
        ("integer", 1 << 63),
        ("integer", "many"),
        ("flag", "no"),
        ("text", 3),
        ("texts", "erf"),
        ("reals_by_name", {"int8": "two"}),
    ],
)
def test_a_setting_of_another_type_is_refused(probe: ModuleType, reader: str, value: object) -> None:
    with pytest.raises(ValueError) as caught:
        getattr(probe, reader)({"key": value}, "key")
    assert str(caught.value) == f"the setting key has the wrong type or is out of range: {value!r}"


def test_python_exits_cleanly_while_a_daemon_thread_simulates() -> None:
    # The finaliser keeps Python exiting for long enough that the thread asks for the GIL meanwhile.
    script = """
import threading, probe
class Slow:
    def __del__(self, sleep=probe.sleep_without_gil): sleep(100_000)
probe.slow = Slow()
def simulate():
    while True: probe.sleep_without_gil(1000)
threading.Thread(target=simulate, daemon=True).start()
probe.sleep_without_gil(10_000)
"""
    environment = os.environ | {"PYTHONPATH": str(FOLDER)}
    result = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True, timeout=30)
    assert result.returncode == 0, result.stderr
