"""The targets that a script runs on, and the names by which PyTorchSim's scripts choose them."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Self

from togsim_executor import Mode
from togsim_report import Report
from togsim_target import Error, Target, load_target

if TYPE_CHECKING:
    from togsim import Session

_VARIABLE = "TOGSIM_CONFIG"


class ScriptTargets:
    """A timeline for each target. A `TOGSimulator`'s file comes first, then `--target`, and then `TOGSIM_CONFIG`."""

    def __init__(self, options: argparse.Namespace) -> None:
        self._options = options
        self._sessions: dict[Target, Session] = {}
        self._in_order_of_use: dict[Session, None] = {}
        self._by_variable: dict[tuple[str, int], Target] = {}
        self._blocks: list[Target] = []
        self._given = self._load(options.target) if options.target else None
        self.first = self._default()

    def _load(self, name: str | os.PathLike[str]) -> Target:
        try:
            return load_target(name, dict(self._options.set), allow_plugins=self._options.allow_plugins)
        except Error as error:
            if "PyTorchSim" not in Path(name).parts or os.path.exists(name):
                raise
            raise Error(f"{error}. PyTorchSim's scripts take that folder from the variable TORCHSIM_DIR") from None

    def _default(self) -> Target:
        """A script may set the variable itself, and may rewrite the file that it names."""
        if self._given is not None:
            return self._given
        name = os.environ.get(_VARIABLE) or "tpuv3"
        key = name, os.stat(name).st_mtime_ns if os.path.isfile(name) else 0
        if key not in self._by_variable:
            try:
                self._by_variable[key] = self._load(name)
            except Error as error:
                raise Error(f"{_VARIABLE}: {error}" if os.environ.get(_VARIABLE) else str(error)) from None
        return self._by_variable[key]

    def session(self) -> Session:
        from togsim import Session

        target = self._blocks[-1] if self._blocks else self._default()
        if target not in self._sessions:
            mode = Mode(self._options.mode)
            self._sessions[target] = Session(target, mode, allow_host_ops=self._options.allow_host_ops)
        self.add(self._sessions[target])
        return self._sessions[target]

    def add(self, session: Session) -> None:
        self._in_order_of_use.setdefault(session)

    def begin(self, config_path: str | os.PathLike[str] | None) -> None:
        self._blocks.append(self._load(config_path) if config_path else self._default())
        self.session().start_timestamps()

    def end(self) -> None:
        self.session().synchronize()
        self._blocks.pop()

    def reports(self) -> list[Report]:
        """At least one. A target that only held tensors has none."""
        reports = [session.report() for session in self._in_order_of_use or [self.session()]]
        return [report for report in reports if report.kernels or report.host_ops] or reports[-1:]


@contextmanager
def pytorchsim_modules(targets: ScriptTargets) -> Iterator[None]:
    """Within it, `from Simulator.simulator import TOGSimulator` works."""

    class TOGSimulator:
        """Within its block the device is the chip of that hardware file, and timestamps count from its start."""

        def __init__(self, config_path: str | os.PathLike[str] | None = None, togsim_path: object = None) -> None:
            self.config_path = config_path

        def __enter__(self) -> Self:
            targets.begin(self.config_path)
            return self

        def __exit__(self, *_: object) -> None:
            targets.end()

    package, module = ModuleType("Simulator"), ModuleType("Simulator.simulator")
    vars(package).update(__path__=[], simulator=module)
    vars(module).update(TOGSimulator=TOGSimulator)
    sys.modules.update({each.__name__: each for each in (package, module)})
    try:
        yield
    finally:
        for each in (package, module):
            sys.modules.pop(each.__name__, None)
