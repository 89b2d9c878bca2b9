"""Installs SCALE-Sim, and times it on the products and convolutions of a workload."""

import configparser
import csv
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from benchmarks.measuring import TPUV3, python
from benchmarks.row import Row
from benchmarks.workloads import Workload
from togsim import load_target, run

# It needs a NumPy before 2. Its other requirements are for parts that a simulation does not import.
_REQUIREMENTS = ("scalesim==3.0.0", "numpy==1.26.4", "tqdm==4.67.1")
# M, K and N.
_GEMMS = (
    (128, 128, 128),
    (256, 256, 256),
    (512, 512, 512),
    (1, 512, 512),
    (100, 200, 300),
    (129, 129, 129),
    (640, 64, 256),
    (64, 1500, 64),
    (333, 777, 130),
    (196, 576, 128),
)
_RUN = """
import sys, time
from scalesim.scale_sim import scalesim
start = time.process_time()
scalesim(True, False, *sys.argv[1:4]).run_scale(sys.argv[4])
print(time.process_time() - start)
"""


def _settings(dataflow: str) -> dict[str, dict[str, Any]]:
    """One array of tpuv3's size, with its scratchpad shared out, and no DRAM model."""
    third_kb = TPUV3.core_spad_size_kb // 3
    architecture = {"ArrayHeight": TPUV3.sa_rows, "ArrayWidth": TPUV3.sa_cols, "Dataflow": dataflow}
    architecture |= {"ReadRequestBuffer": 32, "WriteRequestBuffer": 32}
    layout: dict[str, Any] = {}
    for number, operand in enumerate(("Ifmap", "Filter", "Ofmap")):
        architecture |= {f"{operand}SramSzkB": third_kb, f"{operand}Offset": number * 10**7}
        layout |= {f"{operand}CustomLayout": False, f"{operand}SRAMBankBandwidth": TPUV3.lanes}
        layout |= {f"{operand}SRAMBankNum": 1, f"{operand}SRAMBankPort": 2}
    return {
        "general": {"run_name": "benchmark"},
        "run_presets": {"InterfaceBandwidth": "CALC", "UseRamulatorTrace": False},
        "architecture_presets": architecture,
        "layout": layout,
        "sparsity": {"SparsitySupport": False},
    }


def _product(rows: int, depth: int, columns: int) -> tuple[int, ...]:
    return rows, depth, 1, depth, 1, columns, 1


def _layers(work: Workload) -> list[tuple[int, ...]]:
    """Each as the padded input's height and width, the filter's, the channels in and out, and the stride."""

    if not isinstance(work.model, torch.nn.Module):
        rows, depth = work.inputs[0].shape
        return [_product(rows, depth, work.inputs[1].shape[1])]
    layers: list[tuple[int, ...]] = []

    def note(module: Any, inputs: Any) -> None:
        if isinstance(module, torch.nn.Linear):
            layers.append(_product(len(inputs[0]), module.in_features, module.out_features))
        elif isinstance(module, torch.nn.Conv2d):
            padded = torch.tensor(inputs[0].shape[2:]).add(torch.tensor(module.padding), alpha=2).tolist()
            layers.append((*padded, *module.kernel_size, module.in_channels, module.out_channels, module.stride[0]))

    with torch.no_grad(), torch.nn.modules.module.register_module_forward_pre_hook(note):
        work.model(*work.inputs)
    return layers


@contextmanager
def _run(layers: Sequence[tuple[int, ...]], dataflow: str) -> Iterator[tuple[float, Path]]:
    """The CPU seconds of one run with its trace files off, and the folder that has its configuration and reports."""
    with tempfile.TemporaryDirectory() as scratch:
        packages, config, topology, layout = (Path(scratch, name) for name in ("lib", "a.cfg", "a.csv", "layout.csv"))
        python("-m", "pip", "install", "--no-deps", "--target", str(packages), *_REQUIREMENTS)
        parser = configparser.ConfigParser()
        parser.read_dict(_settings(dataflow))
        with config.open("w") as file:
            parser.write(file)
        rows = (f"layer{number},{','.join(map(str, layer))},\n" for number, layer in enumerate(layers))
        topology.write_text("".join(["heading\n", *rows]))
        layout.write_text("heading\n")
        settings = {"PYTHONPATH": str(packages), "OPENBLAS_NUM_THREADS": "1"}
        printed = python("-c", _RUN, str(config), str(topology), str(layout), scratch, environment=settings)
        yield float(printed.split()[-1]), Path(scratch)


def scale_sim_seconds(work: Workload) -> float:
    with _run(_layers(work), "ws") as (seconds, _):
        return seconds


def output_stationary() -> Iterator[Row]:
    """Both simulators read the same configuration."""
    with _run([_product(*shape) for shape in _GEMMS], "os") as (_, folder):
        target = load_target(folder / "a.cfg")
        with next(folder.glob("*/COMPUTE_REPORT.csv")).open() as file:
            reports = list(csv.DictReader(file, skipinitialspace=True))
    for (m, k, n), theirs in zip(_GEMMS, reports, strict=True):
        operands = (torch.empty(shape, dtype=torch.int8, device="meta") for shape in ((m, k), (k, n)))
        total = run(torch._int_mm, *operands, target=target, mode="timing").report.total
        assert total is not None
        cycles = total.array_busy_cycles, float(theirs["Total Cycles"]) - float(theirs["Stall Cycles"])
        yield Row("Output-stationary array cycles over SCALE-Sim's", f"{m} x {k} x {n}", *cycles, 0.9, 1.1, "cycles")
