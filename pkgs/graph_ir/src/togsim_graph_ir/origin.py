"""Where in the user's program some work comes from."""

from __future__ import annotations

from attrs import frozen


@frozen
class Origin:
    """The PyTorch ops behind some work, and the user's line and `nn.Module` that asked for the first of them.

    `vector_macs` counts the multiply-accumulates of matmuls and convolutions among them that no array does.
    `notes` are sentences for the report.
    """

    ops: tuple[str, ...] = ()
    source: str = ""
    module: str = ""
    vector_macs: int = 0
    notes: tuple[str, ...] = ()

    def __add__(self, other: Origin) -> Origin:
        return Origin(
            tuple(dict.fromkeys(self.ops + other.ops)),
            self.source or other.source,
            self.module or other.module,
            self.vector_macs + other.vector_macs,
            tuple(dict.fromkeys(self.notes + other.notes)),
        )
