"""From kernel IR to binaries: LLVM, linking, plug-ins, and the cache that keeps every stage's results."""

from togsim_toolchain.binary import Binary
from togsim_toolchain.build_id import build_id
from togsim_toolchain.builder import Builder
from togsim_toolchain.cache import Cache, Entry
from togsim_toolchain.extensions import compiler_pass, instruction
from togsim_toolchain.files import write_file
from togsim_toolchain.keys import digest
from togsim_toolchain.llvm import assembly
from togsim_toolchain.output_folder import OutputFolder
from togsim_toolchain.plugins import PluginFile, load_plugins, read_plugins

__all__ = [
    "Binary",
    "Builder",
    "Cache",
    "Entry",
    "OutputFolder",
    "PluginFile",
    "assembly",
    "build_id",
    "compiler_pass",
    "digest",
    "instruction",
    "load_plugins",
    "read_plugins",
    "write_file",
]
