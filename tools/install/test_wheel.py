"""What the wheel holds, and that the environment for it agrees with the one that the tests run in."""

import io
import os
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest
import yaml
from elftools.elf.elffile import ELFFile

from togsim_target import VERSION


@pytest.fixture(scope="module")
def wheel() -> ZipFile:
    return ZipFile(f"wheel/togsim-{VERSION}-py3-none-linux_x86_64.whl")


def test_native_libraries_look_only_beside_themselves(wheel: ZipFile) -> None:
    libraries = [name for name in wheel.namelist() if name.endswith(".so")]
    assert {"togsim_runtime/libtogsim_engine.so", "togsim_spike/libtogsim_spike.so"} <= set(libraries)
    for name in libraries:
        (tag,) = ELFFile(io.BytesIO(wheel.read(name))).get_section_by_name(".dynamic").iter_tags("DT_RPATH")
        assert set(tag.rpath.split(":")) <= {"$ORIGIN/../../..", "$ORIGIN/../riscv/data/lib"}


def test_the_environment_has_the_versions_that_are_tested(wheel: ZipFile) -> None:
    *conda, pip = yaml.safe_load(Path("environment.yml").read_text())["dependencies"]
    tested = Path("third_party/conda/environment.txt").read_text().split()
    assert {line for line in conda if line not in tested} == {"libstdcxx>=14", "transformers=5"}
    spike = Path("third_party/spike/spike.lock").read_text().split()[0]
    assert pip == {"pip": [spike]}
    assert f"Requires-Dist: {spike}\n" in wheel.read(f"togsim-{VERSION}.dist-info/METADATA").decode()


def test_without_mlir_the_command_says_where_to_get_it(wheel: ZipFile, tmp_path: Path) -> None:
    wheel.extractall(tmp_path)
    # With -S, Python finds no installed package.
    command = [sys.executable, "-S", "-c", "import sys, togsim_command; sys.exit(togsim_command.main())", "compile"]
    result = subprocess.run(command, env=os.environ | {"PYTHONPATH": str(tmp_path)}, capture_output=True, text=True)
    assert result.returncode == 2
    assert "conda install -c conda-forge mlir-python-bindings" in result.stderr
    assert "Traceback" not in result.stderr
