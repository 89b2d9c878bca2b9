"""What a program finds when `bazel run` starts it."""

import os
import subprocess

_PROGRAM = """
import importlib.util, loky, optuna, togsim_command, togsim_sweep
assert loky.ProcessPoolExecutor and optuna.create_study
assert not any(map(importlib.util.find_spec, ("tools", "pkgs")))
"""


def test_the_packages_and_the_pinned_wheels_are_importable_and_the_workspace_is_not(tmp_path):
    environment = os.environ | {"BUILD_WORKING_DIRECTORY": str(tmp_path), "PYTHONPATH": ""}
    subprocess.run(["tools/python", "-c", _PROGRAM], env=environment, check=True)
