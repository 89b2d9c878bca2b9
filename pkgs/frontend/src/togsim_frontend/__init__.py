"""From PyTorch to the graph IR. Every use of a name that PyTorch keeps private is in this package."""

from togsim_frontend.allocations import BeforeAllocating
from togsim_frontend.capture.backend import Backend
from togsim_frontend.capture.call_sites import CallSites
from togsim_frontend.capture.calls import ATTENTION
from togsim_frontend.capture.device import device_ops_on_host, install_device
from togsim_frontend.capture.dynamic import mark_varying
from togsim_frontend.capture.exported import exported_module
from togsim_frontend.capture.scope import NO_SCOPE, call_captured, capture_scope, compiled_model
from togsim_frontend.capture.training import is_training_step
from togsim_frontend.capture.watch import Watch
from togsim_frontend.captured_graph import CapturedGraph, GraphRunner, has_integers
from togsim_frontend.dtypes import torch_dtype
from togsim_frontend.effects import Effects
from togsim_frontend.external import external_operator
from togsim_frontend.host_split import Split, split_for_host
from togsim_frontend.importer import GRAPH_IMPORTS, has_foreign_lowerings, import_graph, node_views
from togsim_frontend.origins import HOST_OPS_HINT, NoLoweringError
from togsim_frontend.record import GraphRecord, record_graph
from togsim_frontend.tensors import storage_bytes

__all__ = [
    "ATTENTION",
    "GRAPH_IMPORTS",
    "HOST_OPS_HINT",
    "NO_SCOPE",
    "Backend",
    "BeforeAllocating",
    "CallSites",
    "CapturedGraph",
    "Effects",
    "GraphRecord",
    "GraphRunner",
    "NoLoweringError",
    "Split",
    "Watch",
    "call_captured",
    "capture_scope",
    "compiled_model",
    "device_ops_on_host",
    "exported_module",
    "external_operator",
    "has_foreign_lowerings",
    "has_integers",
    "import_graph",
    "install_device",
    "is_training_step",
    "mark_varying",
    "node_views",
    "record_graph",
    "split_for_host",
    "storage_bytes",
    "torch_dtype",
]
