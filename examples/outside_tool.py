"""Uses togsim as a library, without PyTorch: reads a kernel, runs passes on it, and gets its values and cycles."""

from pathlib import Path

import numpy as np
from attrs import evolve
from mlir import ir
from numpy.typing import NDArray

from togsim_executor import run_kernel
from togsim_ir import Transfer, find, mlir_context, parse, to_text
from togsim_passes.base import OpsByName, Pass, replace_each
from togsim_passes.dma_fine_grained import DmaFineGrained
from togsim_passes.peel_wide_transfers import PeelWideTransfers
from togsim_report import Report
from togsim_target import load_target

KERNEL = Path(__file__).with_name("gather_rows.mlir")


class AccumulateStores(Pass):
    """Afterwards every store adds its tile to what DRAM holds."""

    def rewrite(self, module: ir.Module, ops: OpsByName) -> None:
        for op in replace_each(module, "togsim.transfer"):
            if (transfer := Transfer.read(op)).direction == "store":
                evolve(transfer, accumulate=True).emit()


def main() -> tuple[NDArray[np.float32], Report]:
    target = load_target("small8")
    with mlir_context():
        module = parse(KERNEL.read_text(), target, file_name=KERNEL.name)
        for transfer in map(Transfer.read, find(module, "togsim.transfer")):
            if transfer.offsets is not None:
                valid = [walk.clamp[1].known if walk.clamp else walk.extent for walk in transfer.walks]
                print(f"a gather of {valid} elements, in a tile of {[walk.extent for walk in transfer.walks]}")
        for kind in (AccumulateStores, DmaFineGrained, PeelWideTransfers):
            kind(target).run(module)
        text = to_text(module)

    rows, table, out = np.array([7, 0, 99]), np.arange(500, dtype=np.float32), np.ones((3, 5), np.float32)
    report = run_kernel(text, [rows, table, out], target)
    print(out, f"{report.cycles} cycles", sep="\n")
    return out, report


if __name__ == "__main__":
    main()
