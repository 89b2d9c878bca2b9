"""Compiles PyTorch programs for an NPU, runs the machine code for its values, and simulates it for its cycles.

Importing this package registers the `torch.compile` backend "togsim" and the device "npu". docs/usage.md describes the
names for scripts. `Session`, `Inspector`, `InferenceCapture`, `TileCall`, `record_call`, `run_graph`, `serving_device`
and `write_report` are for the applications.
"""

try:
    import mlir.ir as _  # noqa: F401
except ImportError as error:
    raise ImportError(
        "togsim needs MLIR's Python bindings, which come from conda-forge; the package of that name on PyPI is empty.\n"
        "  Make the environment with `conda env create -f environment.yml`, from togsim's repository, or add them to\n"
        "  this one with `conda install -c conda-forge mlir-python-bindings=19.1.7`.",
        name=error.name,
    ) from None

from togsim.api import Result, Simulator, run
from togsim.arrivals import poisson_arrivals
from togsim.backend import BACKEND as _BACKEND
from togsim.backend import run_graph
from togsim.inspector import Inspector
from togsim.npu import register_device as _register_device
from togsim.npu import serving_device
from togsim.recording import InferenceCapture, record_call
from togsim.report_files import save_report, write_report
from togsim.session import Session
from togsim.sparsity import SparseLinear, mark_sparse
from togsim.sweeping import sweep
from togsim.tile_op import custom_op
from togsim.tile_program import TileCall
from togsim_report import Report
from togsim_runtime import replay_dram
from togsim_target import Error, Target, load_target
from togsim_toolchain import compiler_pass, instruction

__all__ = [
    "Error",
    "InferenceCapture",
    "Inspector",
    "Report",
    "Result",
    "Session",
    "Simulator",
    "SparseLinear",
    "Target",
    "TileCall",
    "compiler_pass",
    "custom_op",
    "instruction",
    "load_target",
    "mark_sparse",
    "poisson_arrivals",
    "record_call",
    "replay_dram",
    "run",
    "run_graph",
    "save_report",
    "serving_device",
    "sweep",
    "write_report",
]

_BACKEND.register()
_register_device()
