"""Lets pip install togsim from its sources, by having Bazel build the wheel."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    # These make pip's isolated environment, which the Pythons that Bazel starts must not see.
    environment = {key: value for key, value in os.environ.items() if key not in ("PYTHONPATH", "PIP_BUILD_TRACKER")}
    # With no server and a base of its own, the build leaves nothing behind.
    with tempfile.TemporaryDirectory(prefix="togsim-build-") as scratch:
        bazel = ["tools/bazel", "--batch", f"--output_base={scratch}/base"]
        subprocess.run([*bazel, "build", f"--symlink_prefix={scratch}/", "//:wheel"], check=True, env=environment)
        (wheel,) = Path(scratch, "bin/wheel").glob("*.whl")
        shutil.copyfile(wheel, Path(wheel_directory, wheel.name))
    return wheel.name
