"""The description of a chip and of how to compile for it, which every other package takes as an argument."""

from togsim_target import float8
from togsim_target.array_types import ARRAY_TYPE_OF, ARRAY_TYPES, BLOCK_SCALED, MAC_EVENTS, SPARSE, common_types
from togsim_target.chip import Chip, Core, Pipeline, Technology
from togsim_target.dtypes import ARITHMETIC_DTYPES, DType, Number, signed
from togsim_target.error import Error
from togsim_target.load import Variants, load_target, load_variants
from togsim_target.measurements import fp32_provenance, measurement_of, provenance_of
from togsim_target.network import Network
from togsim_target.options import CompilerOptions, SimulatorOptions
from togsim_target.presets import PRESET_NAMES
from togsim_target.profile import Optimization
from togsim_target.target import CompilerTarget, Target
from togsim_target.tile_cost import ArrayPort, ArrayTraffic, TileCost
from togsim_target.values import suggestion
from togsim_target.vector_ops import is_listed
from togsim_target.yaml_file import read_mapping, read_text

VERSION = "0.1.0"

__all__ = [
    "ARITHMETIC_DTYPES",
    "ARRAY_TYPES",
    "ARRAY_TYPE_OF",
    "BLOCK_SCALED",
    "MAC_EVENTS",
    "PRESET_NAMES",
    "SPARSE",
    "VERSION",
    "ArrayPort",
    "ArrayTraffic",
    "Chip",
    "CompilerOptions",
    "CompilerTarget",
    "Core",
    "DType",
    "Error",
    "Network",
    "Number",
    "Optimization",
    "Pipeline",
    "SimulatorOptions",
    "Target",
    "Technology",
    "TileCost",
    "Variants",
    "common_types",
    "float8",
    "fp32_provenance",
    "is_listed",
    "load_target",
    "load_variants",
    "measurement_of",
    "provenance_of",
    "read_mapping",
    "read_text",
    "signed",
    "suggestion",
]
