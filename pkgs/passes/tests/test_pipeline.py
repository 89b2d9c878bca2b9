"""Facts about whole lowerings, which no refresh of the goldens can change."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from togsim_passes.pipeline import PASSES, lower_kernel, run_passes
from togsim_target import Error, load_target

TARGET = load_target("small8")
GOLDEN = Path(__file__).parent / "golden"

# Each pass loads in a child of its own, forked once MLIR is in memory, which is what takes the time.
IMPORT_EACH = """
import importlib, os, sys
import togsim_ir
for name in sys.argv[1:]:
    if os.fork() == 0:
        importlib.import_module(f"togsim_passes.{name}")
        loaded = [other for other in sys.argv[1:] if f"togsim_passes.{other}" in sys.modules]
        print(*loaded, *{"torch"} & set(sys.modules), flush=True)
        os._exit(0)
    os.wait()
"""


def test_each_pass_imports_alone_and_without_torch() -> None:
    result = subprocess.run([sys.executable, "-c", IMPORT_EACH, *PASSES], capture_output=True, text=True, check=True)
    assert result.stdout.splitlines() == list(PASSES), result.stderr


@pytest.mark.parametrize(
    ("case", "funct7"),
    [("masked_store", 3), ("masked_store_in_sub_tiles", 3), ("masked_gather", 14), ("accumulating_scatter", 3)],
)
def test_only_the_machine_code_has_dma_instructions(case: str, funct7: int) -> None:
    lowered = lower_kernel((GOLDEN / f"lower_transfer_to_gemmini/{case}.mlir").read_text(), TARGET)
    assert re.findall(r"\.insn r 0x2b, 3, (\d+),", lowered.llvm) == ["7", str(funct7)]
    assert "togsim." not in lowered.llvm
    assert not re.search(r"\.insn|llvm\.|descriptor", lowered.emitc)
    assert lowered.emitc.count('"togsim_dma"') == 1


def test_a_masked_store_has_the_published_descriptor_words() -> None:
    text = (GOLDEN / "lower_transfer_to_gemmini/masked_store.mlir").read_text()
    (image,) = re.findall(r"dense<\[(.*?)\]>", run_passes(text, ["lower_transfer_to_gemmini"], TARGET))
    words = [int(word) for word in image.split(",")]
    assert (len(words), words[:4], words[28:30]) == (36, [1, 2, 8, 8], [65540, 131843])


def test_a_wait_is_a_barrier_in_the_trace_and_no_instruction() -> None:
    lowered = lower_kernel((GOLDEN / "build_skeleton/double_buffer.mlir").read_text(), TARGET)
    events = re.findall(r'call_opaque "togsim_(\w+)"', lowered.emitc)
    assert events == ["dma", "memory_barrier", "uses", "uses", "compute"]
    assert lowered.llvm.count("inline_asm") == 2
    assert lowered.tiles == ("tile_0",)


def test_an_unknown_pass_is_refused_with_the_known_ones() -> None:
    with pytest.raises(Error, match="there is no pass 'unroll'; the passes are select_instructions, "):
        run_passes("", ["unroll"], TARGET)
