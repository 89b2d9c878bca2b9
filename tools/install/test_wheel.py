"""What the wheel holds, and that the environment for it agrees with the one that the tests run in."""

import io
import os
import subprocess
import sys
import sysconfig
from pathlib import Path
from zipfile import ZipFile

import pytest
import yaml
from elftools.elf.elffile import ELFFile

from togsim_target import VERSION

MODULES = ("togsim_runtime/_engine", "togsim_spike/_spike")
EXTENSIONS = [module + sysconfig.get_config_var("EXT_SUFFIX") for module in MODULES]
OLDEST_GLIBC = (2, 28)


@pytest.fixture(scope="module")
def wheel() -> ZipFile:
    return ZipFile(f"wheel/togsim-{VERSION}-cp312-cp312-linux_x86_64.whl")


def test_native_libraries_look_only_beside_themselves(wheel: ZipFile) -> None:
    libraries = [name for name in wheel.namelist() if name.endswith(".so")]
    assert set(EXTENSIONS) <= set(libraries)
    for name in libraries:
        (tag,) = ELFFile(io.BytesIO(wheel.read(name))).get_section_by_name(".dynamic").iter_tags("DT_RPATH")
        assert set(tag.rpath.split(":")) <= {"$ORIGIN/../../..", "$ORIGIN/../riscv/data/lib"}


def test_the_wheel_is_tagged_for_this_python_and_has_stubs(wheel: ZipFile) -> None:
    python = f"cp{sys.version_info.major}{sys.version_info.minor}"
    assert f"Tag: {python}-{python}-linux_x86_64\n" in wheel.read(f"togsim-{VERSION}.dist-info/WHEEL").decode()
    assert {f"{module}.pyi" for module in MODULES} <= set(wheel.namelist())


@pytest.mark.parametrize("name", EXTENSIONS)
def test_native_libraries_load_on_the_oldest_supported_glibc(wheel: ZipFile, name: str) -> None:
    section = ELFFile(io.BytesIO(wheel.read(name))).get_section_by_name(".gnu.version_r")
    needed = {version.name for _, versions in section.iter_versions() for version in versions}
    glibc = [version.removeprefix("GLIBC_") for version in needed if version.startswith("GLIBC_")]
    assert max(tuple(map(int, version.split("."))) for version in glibc) <= OLDEST_GLIBC


def test_the_installed_simulators_import_without_torch(wheel: ZipFile, tmp_path: Path) -> None:
    # The folders are those of an environment in which pip has installed this wheel and Spike's.
    packages = tmp_path / "lib/python3.12/site-packages"
    wheel.extractall(packages)
    (tmp_path / "lib/libstdc++.so.6").symlink_to(Path(sys.prefix, "lib/libstdc++.so.6"))
    (packages / "riscv/data/lib").mkdir(parents=True)
    (packages / "riscv/data/lib/libriscv.so").symlink_to(next(Path.cwd().glob("_solib*/*/libriscv.so")))
    script = """
import sys, togsim_runtime, togsim_spike, togsim_target
assert togsim_spike.__file__.startswith(sys.argv[1])
togsim_spike.Machine(togsim_target.load_target()), togsim_runtime.Engine(togsim_target.load_target())
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script, packages], env={"PYTHONPATH": str(packages)}, check=True)


def test_the_environment_has_the_versions_that_are_tested(wheel: ZipFile) -> None:
    *conda, pip = yaml.safe_load(Path("environment.yml").read_text())["dependencies"]
    tested = Path("third_party/conda/environment.txt").read_text().split()
    assert {line for line in conda if line not in tested} == {"libstdcxx>=14", "transformers=5.17"}
    spike = Path("third_party/spike/spike.lock").read_text().split()[0]
    metadata = wheel.read(f"togsim-{VERSION}.dist-info/METADATA").decode().splitlines()
    assert spike in pip["pip"]
    assert [f"Requires-Dist: {each}" for each in pip["pip"]] == [line for line in metadata if "Requires-Dist" in line]


def test_without_mlir_the_command_says_where_to_get_it(wheel: ZipFile, tmp_path: Path) -> None:
    wheel.extractall(tmp_path)
    script = "import sys, togsim_command; sys.modules['mlir'] = None; sys.exit(togsim_command.main())"
    command = [sys.executable, "-c", script, "compile"]
    result = subprocess.run(command, env=os.environ | {"PYTHONPATH": str(tmp_path)}, capture_output=True, text=True)
    assert result.returncode == 2
    assert "conda install -c conda-forge mlir-python-bindings" in result.stderr
    assert "Traceback" not in result.stderr
