"""What the command line shows while it works, and the files that it keeps."""

import sys
from pathlib import Path
from typing import Self

from togsim import toolchain
from togsim.binary import Binary
from togsim.files import prepare_folder, write_file
from togsim.observer import Observer
from togsim.report_files import write_report
from togsim_codegen.mapping.file import mappings_text
from togsim_graph_ir import Launch
from togsim_report import Kernel, Listing, Report
from togsim_target import Target

_CLEAR_LINE = "\r\x1b[K"


class CommandOutput(Observer):
    """Progress goes to standard error: one line that changes on a terminal, and a line an activity elsewhere."""

    def __init__(self, target: Target, directory: Path | None) -> None:
        self._target = target
        self._directory = directory
        self._activity = ""
        self._launches: list[Launch] = []
        self._assembly: dict[str, bytes] = {}
        self._listings: dict[tuple[str, str, object], Listing] = {}

    def __enter__(self) -> Self:
        if self._directory is not None:
            prepare_folder(self._directory)
        return self

    def __exit__(self, *_: object) -> None:
        if sys.stderr.isatty():
            print(end=_CLEAR_LINE, file=sys.stderr, flush=True)

    def progress(self, activity: str, done: int, total: int) -> None:
        if sys.stderr.isatty():
            print(_CLEAR_LINE + activity, f"{done}/{total}" if total else "", end="", file=sys.stderr, flush=True)
        elif activity != self._activity:
            print(activity + (f" ({total})" if total else ""), file=sys.stderr, flush=True)
        self._activity = activity

    def built(self, launch: Launch, binary: Binary) -> None:
        if self._directory is None:
            return
        if binary.key not in self._assembly:
            self._assembly[binary.key] = toolchain.generate_code(binary.llvm_ir, self._target, "asm")
        files = {
            "kernel.mlir": launch.located_mlir.encode(),
            "kernel.ll": binary.llvm_ir,
            "kernel.s": self._assembly[binary.key],
            "kernel.elf": binary.elf,
            "trace.cc": binary.trace_source,
        }
        folder = self._directory / "kernels" / f"{len(self._launches):03}_{launch.name}"
        self._launches.append(launch)
        self._listings[_identity(launch)] = Listing(launch.located_mlir, files["kernel.s"].decode())
        for name, contents in files.items():
            write_file(folder / name, contents, durable=False)

    def keep_report(self, report: Report) -> None:
        if self._directory is not None:
            write_file(self._directory / "mappings.json", mappings_text(self._launches))
            write_report(report, self._directory, lambda kernel: self._listings.get(_identity(kernel)))


def _identity(launch: Launch | Kernel) -> tuple[str, str, object]:
    """Names are unique only within a graph."""
    return launch.name, launch.source, launch.mapping.get("key")
