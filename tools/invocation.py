"""Makes a program under `bazel run` behave as if the user had started it directly."""

import os
import sys
from pathlib import Path


def _holds_packages(path: str) -> bool:
    """Among Bazel's runfiles, those are togsim's own packages, and the pinned wheels beside the workspace."""
    _, is_runfile, within = path.partition(".runfiles")
    return not is_runfile or path.endswith("/src") or Path(within).parts[1:2] not in ((), ("togsim",))


def enter_user_directory() -> None:
    """Afterwards relative paths start where the user stands, and of the workspace only pkgs/*/src is importable.

    Bazel also puts the workspace's root on the path, where `tools`, `tests` and `examples` would pose as packages.
    """
    paths = [path for path in os.environ.get("PYTHONPATH", "").split(os.pathsep) if path]
    kept = [path for path in paths if _holds_packages(path)]
    os.environ["PYTHONPATH"] = os.pathsep.join(kept)
    sys.path[:] = [path for path in sys.path if path in kept or path not in paths]
    os.chdir(os.environ.get("BUILD_WORKING_DIRECTORY", "."))
