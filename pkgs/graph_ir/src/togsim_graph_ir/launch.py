"""A kernel in the kernel IR, and one run of it."""

from collections.abc import Mapping

from attrs import evolve, field, frozen

from togsim_graph_ir.origin import Origin
from togsim_graph_ir.templates import Operand


@frozen
class Check:
    """A run-time check: the user's line and ops, and what a failure means, with fields for its value and bound."""

    where: str
    complaint: str

    def describe(self, value: int, bound: int) -> str:
        return f"{self.where}: {self.complaint.format(value=value, bound=bound)}"


@frozen
class Kernel:
    """`mlir` is a module of the kernel IR, and `located_mlir` that module with the user's source lines.

    Kernels that do the same work have the same `mlir`. `checks` describes each run-time check, by the site number that
    its trap carries.
    """

    mlir: str
    located_mlir: str
    checks: tuple[Check, ...] = ()


@frozen
class KernelMapping:
    """How a kernel's work was tiled, under the key by which a mapping file finds it."""

    key: str
    chosen_by: str
    parameters: Mapping[str, int]


@frozen(kw_only=True)
class Launch:
    """One run of a kernel, which is passed the addresses of `arguments`, and then `scalars`.

    With several `cores`, it runs once on each and takes the core's number last, and no two cores write the same byte.

    A kernel that `gathers` has a transfer with an offset tile. Its offsets, and whether its checks pass, depend on the
    contents of `address_sources` and on no other buffer's. `sources` has the buffers from which each written one is
    computed; a written buffer that it leaves out may depend on them all.
    """

    name: str
    kernel: Kernel
    arguments: tuple[Operand, ...]
    writes: tuple[str, ...]
    origin: Origin = field(factory=Origin)
    scalars: tuple[int, ...] = ()
    cores: int = 1
    macs: int = 0
    gathers: bool = False
    address_sources: frozenset[str] = frozenset()
    sources: Mapping[str, frozenset[str]] = field(factory=dict)
    mapping: KernelMapping | None = None

    @property
    def reads(self) -> tuple[str, ...]:
        """All of its buffers, since a kernel may write just a part of one."""
        return tuple(dict.fromkeys(argument.buffer for argument in self.arguments))

    def relocated(self, moves: Mapping[str, Operand]) -> "Launch":
        """The same launch, with element 0 of each buffer that `moves` names at another place."""

        def moved(name: str) -> str:
            return moves[name].buffer if name in moves else name

        return evolve(
            self,
            arguments=tuple(argument.relocated(moves) for argument in self.arguments),
            writes=tuple(dict.fromkeys(map(moved, self.writes))),
            address_sources=frozenset(map(moved, self.address_sources)),
            sources={moved(written): frozenset(map(moved, names)) for written, names in self.sources.items()},
        )
