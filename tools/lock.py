"""Solves third_party/conda/NAME.txt afresh and rewrites NAME.lock, for each NAME given: `environment` or `bazel`."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path


def solve(installer: str, requirements: Path) -> str:
    """A line for each package, with its hash and no address, so that any mirror of conda-forge serves."""
    with tempfile.TemporaryDirectory() as scratch:
        prefix = Path(scratch, "prefix")
        channel = ["--override-channels", "--channel", "conda-forge"]
        subprocess.run([installer, "create", "--yes", "--prefix", prefix, *channel, "--file", requirements], check=True)
        records = [json.loads(path.read_text()) for path in sorted(prefix.glob("conda-meta/*.json"))]
    return "".join("{name}={version}={build}[sha256={sha256}]\n".format(**record) for record in records)


def main() -> str | None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=["environment", "bazel"])
    names = parser.parse_args().names
    installer = shutil.which("micromamba") or shutil.which("conda")
    if installer is None:
        return "togsim needs micromamba or conda on PATH"
    folder = Path(os.environ["BUILD_WORKSPACE_DIRECTORY"], "third_party", "conda")
    for name in names:
        (folder / f"{name}.lock").write_text(solve(installer, folder / f"{name}.txt"))
    return None


if __name__ == "__main__":
    sys.exit(main())
