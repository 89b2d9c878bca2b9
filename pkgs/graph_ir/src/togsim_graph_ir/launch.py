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
    its trap carries. `spad_bytes` is what its tiles and stack take; one that does not say is left the whole scratchpad.
    """

    mlir: str
    located_mlir: str
    checks: tuple[Check, ...] = ()
    spad_bytes: int | None = None


@frozen
class KernelMapping:
    """How a kernel's work was tiled, under the key by which a mapping file finds it."""

    key: str
    chosen_by: str
    parameters: Mapping[str, int]


@frozen
class DenseRead:
    """A launch reads just these elements of a buffer, and nearly all of them, in `dram_cycles` altogether."""

    elements: range
    dram_cycles: int


@frozen
class Estimate:
    """The code generator's view of a launch: its cycles, and those for which it keeps the core and DRAM busy."""

    cycles: int
    core_cycles: int
    dram_cycles: int
    dense_reads: Mapping[str, DenseRead] = field(factory=dict)


@frozen
class Prefetch:
    """Fills a buffer in the scratchpad from one in DRAM, from its element `first` on, in the background."""

    source: str
    destination: str
    first: int = 0


@frozen
class Packing:
    """A kernel expects a buffer to hold its elements in the row-major order of this view of them."""

    sizes: tuple[int, ...]
    strides: tuple[int, ...]


@frozen(kw_only=True)
class Launch:
    """One run of a kernel, which is passed the addresses of `arguments`, and then `scalars`.

    With several `cores`, it runs once on each and takes the core's number last, and no two cores write the same byte.

    A kernel that `gathers` has a transfer with an offset tile. Its offsets, and whether its checks pass, depend on the
    contents of `address_sources` and on no other buffer's. `sources` has the buffers from which each written one is
    computed; a written buffer that it leaves out may depend on them all. If the contents of an address source
    are not known, it is timed with those that are `assumed`, or else with random ones.

    Before the kernel starts, the launch queues its `prefetches`, and waits for those whose destinations it `awaits`,
    which are the oldest. The kernel is passed the copy of each buffer that `prefetched` names. A launch that `drains`
    ends only once DRAM has written all that it stored.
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
    estimate: Estimate | None = None
    assumed: Mapping[str, tuple[int, ...]] = field(factory=dict)
    packed: Mapping[str, Packing] = field(factory=dict)
    prefetches: tuple[Prefetch, ...] = ()
    awaits: tuple[str, ...] = ()
    prefetched: Mapping[str, str] = field(factory=dict)
    drains: bool = True

    @property
    def copies(self) -> tuple[str, ...]:
        """The destinations of the prefetches that it starts, awaits or uses."""
        started = (each.destination for each in self.prefetches)
        return tuple(dict.fromkeys((*started, *self.awaits, *self.prefetched.values())))

    @property
    def reads(self) -> tuple[str, ...]:
        """All of its buffers, since a kernel may write just a part of one."""
        return tuple(dict.fromkeys(argument.buffer for argument in self.arguments))

    def relocated(self, moves: Mapping[str, Operand]) -> "Launch":
        """The same launch, with element 0 of each buffer that `moves` names at another place."""

        def moved(name: str) -> str:
            return moves[name].buffer if name in moves else name

        def start(name: str) -> int:
            return moves[name].offset if name in moves else 0

        reads = {
            moved(name): evolve(
                each, elements=range(each.elements.start + start(name), each.elements.stop + start(name))
            )
            for name, each in (self.estimate.dense_reads.items() if self.estimate else ())
            if [moved(other) for other in self.reads].count(moved(name)) == 1
        }
        return evolve(
            self,
            estimate=self.estimate and evolve(self.estimate, dense_reads=reads),
            packed={moved(name): packing for name, packing in self.packed.items()},
            prefetches=tuple(
                Prefetch(moved(each.source), moved(each.destination), each.first + start(each.source))
                for each in self.prefetches
            ),
            assumed={moved(name): contents for name, contents in self.assumed.items() if not start(name)},
            awaits=tuple(map(moved, self.awaits)),
            prefetched={moved(name): moved(copy) for name, copy in self.prefetched.items()},
            arguments=tuple(argument.relocated(moves) for argument in self.arguments),
            writes=tuple(dict.fromkeys(map(moved, self.writes))),
            address_sources=frozenset(map(moved, self.address_sources)),
            sources={moved(written): frozenset(map(moved, names)) for written, names in self.sources.items()},
        )
