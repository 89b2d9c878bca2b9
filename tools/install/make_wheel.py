"""Packs a wheel: make_wheel PYPROJECT FOLDER NAME=PATH..."""

import io
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from elftools.elf.elffile import ELFFile

from togsim_target import VERSION

# From a package's folder: the environment's lib, for the C++ runtime, and where the `spike` wheel puts its library.
_ENVIRONMENT, _SPIKE = "$ORIGIN/../../..", "$ORIGIN/../riscv/data/lib"
# The earliest date that a zip file holds. With it, the same sources give the same bytes.
_EPOCH = "315532800"
# The extension modules use the ABI of one CPython. They need the conda environment, so the wheel is not manylinux.
_TAG = "cp312-cp312-linux_x86_64"


def relocated(library: bytes) -> bytes:
    """The library, looking for others in the environment that it is installed in, and not in Bazel's."""
    elf: Any = ELFFile(io.BytesIO(library))  # type: ignore[no-untyped-call]
    tags = list(elf.get_section_by_name(".dynamic").iter_tags())
    needs_spike = any(getattr(tag, "needed", None) == "libriscv.so" for tag in tags)
    wanted = (f"{_SPIKE}:{_ENVIRONMENT}" if needs_spike else _ENVIRONMENT).encode()
    (path,) = (tag for tag in tags if tag["d_tag"] in ("DT_RPATH", "DT_RUNPATH"))
    start = elf.get_section_by_name(".dynstr")["sh_offset"] + path["d_val"]
    end = library.index(b"\0", start)
    assert len(wanted) <= end - start, "Bazel's search path is always the longer one"
    return library[:start] + wanted.ljust(end - start, b"\0") + library[end:]


def metadata(project: dict[str, Any]) -> dict[str, list[str]]:
    return {
        "METADATA": [
            "Metadata-Version: 2.1",
            f"Name: {project['name']}",
            f"Version: {VERSION}",
            f"Summary: {project['description']}",
            f"Requires-Python: {project['requires-python']}",
            *(f"Requires-Dist: {requirement}" for requirement in project["dependencies"]),
        ],
        "WHEEL": ["Wheel-Version: 1.0", "Generator: bazel", "Root-Is-Purelib: false", f"Tag: {_TAG}"],
        "entry_points.txt": ["[console_scripts]", *(f"{name} = {to}" for name, to in project["scripts"].items())],
    }


def main(pyproject: str, folder: str, members: Sequence[str]) -> None:
    project = tomllib.loads(Path(pyproject).read_text(encoding="utf-8"))["project"]
    files = {name: Path(source).read_bytes() for name, source in (member.split("=", 1) for member in members)}
    for name, lines in metadata(project).items():
        files[f"{project['name']}-{VERSION}.dist-info/{name}"] = "\n".join([*lines, ""]).encode()
    with tempfile.TemporaryDirectory() as root:
        for name, contents in files.items():
            Path(root, name).parent.mkdir(parents=True, exist_ok=True)
            Path(root, name).write_bytes(relocated(contents) if name.endswith(".so") else contents)
        pack = [sys.executable, "-m", "wheel", "pack", root, "--dest-dir", folder]
        subprocess.run(pack, check=True, env={"SOURCE_DATE_EPOCH": _EPOCH}, stdout=subprocess.DEVNULL)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], sys.argv[3:])
