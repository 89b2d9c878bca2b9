"""What the command line shows while it works, and the files that it keeps."""

import sys
from pathlib import Path
from typing import Self

from togsim import write_report
from togsim_codegen import mappings_text
from togsim_executor import Observer, Program
from togsim_graph_ir import Launch, print_graph
from togsim_report import Kernel, Listing, Report
from togsim_target import Target
from togsim_toolchain import Binary, assembly, load_plugins, prepare_folder, read_plugins, write_file

_CLEAR_LINE = "\r\x1b[K"


class CommandOutput(Observer):
    """Progress goes to standard error: one line that changes on a terminal, and a line an activity elsewhere."""

    def __init__(self, target: Target, directory: Path | None) -> None:
        self._target = target
        self._directory = directory
        self._activity = ""
        self._launches: list[Launch] = []
        self._assembly: dict[str, str] = {}
        self._graphs = 0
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

    def loaded(self, imported: str, optimised: str, program: Program) -> None:
        if self._directory is None:
            return
        for stage, text in {
            "imported": imported,
            "optimised": optimised,
            "planned": print_graph(program.graph),
        }.items():
            write_file(self._directory / "graphs" / f"{self._graphs:03}" / f"{stage}.graph", text, durable=False)
        self._graphs += 1
        for launch, binary in zip(program.graph.launches, program.binaries, strict=True):
            self._keep_kernel(self._directory / "kernels" / f"{len(self._launches):03}_{launch.name}", launch, binary)

    def _keep_kernel(self, folder: Path, launch: Launch, binary: Binary) -> None:
        if binary.key not in self._assembly:
            added = load_plugins(read_plugins(self._target)).instructions
            self._assembly[binary.key] = assembly(binary.llvm_ir, self._target, added)
        files: dict[str, bytes | str] = {
            "kernel.mlir": launch.kernel.located_mlir,
            "kernel.ll": binary.llvm_ir,
            "kernel.s": self._assembly[binary.key],
            "kernel.elf": binary.elf,
            "trace.cc": binary.trace_source,
        }
        self._launches.append(launch)
        identity = launch.name, launch.origin.source, launch.mapping and launch.mapping.key
        self._listings[identity] = Listing(launch.kernel.located_mlir, self._assembly[binary.key])
        for name, contents in files.items():
            write_file(folder / name, contents, durable=False)

    def keep_report(self, report: Report) -> None:
        if self._directory is not None:
            write_file(self._directory / "mappings.json", mappings_text(self._launches))
            write_report(report, self._directory, lambda kernel: self._listings.get(_identity(kernel)))


def _identity(kernel: Kernel) -> tuple[str, str, object]:
    """Names are unique only within a graph."""
    return kernel.name, kernel.source, kernel.mapping.get("key")
