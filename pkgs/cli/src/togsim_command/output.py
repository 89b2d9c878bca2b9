"""The files that `compile --out` keeps."""

from togsim import write_report
from togsim_codegen import mappings_text
from togsim_executor import Observer, Program
from togsim_graph_ir import Launch, print_graph
from togsim_report import Kernel, Listing, Report
from togsim_target import Target
from togsim_toolchain import Binary, OutputFolder, assembly, load_plugins, read_plugins

REPORT_NAMES = ("report.json", "report.html", "kernels.csv", "timeline.perfetto.json")
NAMES = (*REPORT_NAMES, "mappings.json")


class KeptFiles(Observer):
    """Writes each graph and kernel as it is built."""

    def __init__(self, target: Target, files: OutputFolder) -> None:
        self._target = target
        self._files = files
        self._launches: list[Launch] = []
        self._assembly: dict[str, str] = {}
        self._graphs = 0
        self._listings: dict[tuple[str, str, object], Listing] = {}

    def loaded(self, imported: str, optimised: str, program: Program) -> None:
        for stage, text in {
            "imported": imported,
            "optimised": optimised,
            "planned": print_graph(program.graph),
        }.items():
            self._files.write(f"graphs/{self._graphs:03}/{stage}.graph", text)
        self._graphs += 1
        for launch, binary in zip(program.graph.launches, program.binaries, strict=True):
            self._keep_kernel(f"kernels/{len(self._launches):03}_{launch.name}", launch, binary)

    def _keep_kernel(self, folder: str, launch: Launch, binary: Binary) -> None:
        if binary.key not in self._assembly:
            added = load_plugins(read_plugins(self._target)).instructions
            self._assembly[binary.key] = assembly(binary.llvm_ir, self._target, added)
        files: dict[str, bytes | str] = {
            "kernel.mlir": launch.kernel.located_mlir,
            "kernel.ll": binary.llvm_ir,
            "kernel.s": self._assembly[binary.key],
            "kernel.elf": binary.elf,
            "trace.cc": binary.trace_file,
        }
        self._launches.append(launch)
        identity = launch.name, launch.origin.source, launch.mapping and launch.mapping.key
        self._listings[identity] = Listing(launch.kernel.located_mlir, self._assembly[binary.key])
        for name, contents in files.items():
            self._files.write(f"{folder}/{name}", contents)

    def keep_report(self, report: Report) -> None:
        self._files.write("mappings.json", mappings_text(self._launches))
        write_report(report, self._files, lambda kernel: self._listings.get(_identity(kernel)))


def _identity(kernel: Kernel) -> tuple[str, str, object]:
    """Names are unique only within a graph."""
    return kernel.name, kernel.source, kernel.mapping.get("key")
