"""Installs SCALE-Sim, and times it on the products and convolutions of a workload."""

import configparser
import tempfile
from pathlib import Path
from typing import Any

import torch

from benchmarks.measuring import TPUV3, python
from benchmarks.workloads import Workload

# It needs a NumPy before 2. Its other requirements are for parts that a simulation does not import.
_REQUIREMENTS = ("scalesim==3.0.0", "numpy==1.26.4", "tqdm==4.67.1")
_RUN = """
import sys, time
from scalesim.scale_sim import scalesim
start = time.process_time()
scalesim(True, False, *sys.argv[1:4]).run_scale(sys.argv[4])
print(time.process_time() - start)
"""


def _settings() -> dict[str, dict[str, Any]]:
    """One weight-stationary array of tpuv3's size, with its scratchpad shared out, and no DRAM model."""
    third_kb = TPUV3.core_spad_size_kb // 3
    architecture = {"ArrayHeight": TPUV3.sa_rows, "ArrayWidth": TPUV3.sa_cols, "Dataflow": "ws"}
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


def _layers(work: Workload) -> list[tuple[int, ...]]:
    """Each as the padded input's height and width, the filter's, the channels in and out, and the stride."""

    def product(rows: int, depth: int, columns: int) -> tuple[int, ...]:
        return rows, depth, 1, depth, 1, columns, 1

    if not isinstance(work.model, torch.nn.Module):
        rows, depth = work.inputs[0].shape
        return [product(rows, depth, work.inputs[1].shape[1])]
    layers: list[tuple[int, ...]] = []

    def note(module: Any, inputs: Any) -> None:
        if isinstance(module, torch.nn.Linear):
            layers.append(product(len(inputs[0]), module.in_features, module.out_features))
        elif isinstance(module, torch.nn.Conv2d):
            padded = torch.tensor(inputs[0].shape[2:]).add(torch.tensor(module.padding), alpha=2).tolist()
            layers.append((*padded, *module.kernel_size, module.in_channels, module.out_channels, module.stride[0]))

    with torch.no_grad(), torch.nn.modules.module.register_module_forward_pre_hook(note):
        work.model(*work.inputs)
    return layers


def scale_sim_seconds(work: Workload) -> float:
    """CPU seconds of one run with its trace files off."""
    with tempfile.TemporaryDirectory() as scratch:
        packages, config, topology, layout = (Path(scratch, name) for name in ("lib", "a.cfg", "a.csv", "layout.csv"))
        python("-m", "pip", "install", "--no-deps", "--target", str(packages), *_REQUIREMENTS)
        parser = configparser.ConfigParser()
        parser.read_dict(_settings())
        with config.open("w") as file:
            parser.write(file)
        rows = (f"layer{number},{','.join(map(str, layer))},\n" for number, layer in enumerate(_layers(work)))
        topology.write_text("".join(["heading\n", *rows]))
        layout.write_text("heading\n")
        settings = {"PYTHONPATH": str(packages), "OPENBLAS_NUM_THREADS": "1"}
        return float(
            python("-c", _RUN, str(config), str(topology), str(layout), scratch, environment=settings).split()[-1]
        )
