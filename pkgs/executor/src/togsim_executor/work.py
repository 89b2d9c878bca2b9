"""A program's launches as the timing engine and the report take them."""

from collections import deque
from collections.abc import Hashable, Iterator, Mapping
from hashlib import sha1

from attrs import asdict, evolve, frozen

from togsim_executor.indices.finder import Found
from togsim_executor.program import Program
from togsim_graph_ir import Launch
from togsim_report import Kernel, ScratchpadUse, Tensor
from togsim_runtime import Copy, Job, Staging
from togsim_target import Target
from togsim_toolchain import Builder


@frozen(eq=False)
class Work:
    """A launch for the engine, and its entry in the report, which still lacks its timing.

    Launches of one `kind` differ only in where their buffers are.
    """

    kernel: Kernel
    job: Job
    kind: Hashable


def work_of(
    program: Program, in_dram: Mapping[str, int], found: Mapping[int, Found], builder: Builder, target: Target
) -> Iterator[Work]:
    """`in_dram` has the addresses of this call, and `found` the offsets of its launches that gather."""
    under_way, traces = deque[int](), builder.traces(program.binaries)
    for index, (launch, binary) in enumerate(zip(program.graph.launches, program.binaries, strict=True)):
        addresses, staging = program.addresses_for(launch, in_dram), _staging(program, launch, in_dram)
        offsets, entry = found[index].offsets if index in found else None, entry_of(program, index, target)
        job = Job(
            traces[index],
            program.arguments(launch, addresses),
            builder.tile_costs(binary),
            launch.name,
            launch.cores,
            offsets,
            starts_graph=index == 0,
            staging=staging,
            scalar_cycles=builder.scalar_cycles(binary, launch),
        )
        under_way += (copy.size_bytes for copy in staging.prefetches)
        # Invented offsets differ only by chance. Those of a routed matmul decide how much work it does.
        is_seeded = index in found and found[index].seeded
        telling = () if is_seeded and not launch.assumed else offsets or ()
        kind = (
            binary.key,
            index == 0 and target.graph_launch_cycles,
            (launch.scalars, launch.cores, staging.awaits, staging.drains),
            tuple(under_way),
            tuple(tensor.space for tensor in entry.tensors),
            *(sha1(each.data).digest() for each in telling),
        )
        for _ in launch.awaits:
            under_way.popleft()
        yield Work(evolve(entry, seeded_indices=is_seeded), job, kind)


def _staging(program: Program, launch: Launch, in_dram: Mapping[str, int]) -> Staging:
    on_chip = program.on_chip
    return Staging(
        tuple(on_chip[name] for name in (*launch.reads, *launch.prefetched.values()) if name in on_chip),
        tuple(
            Copy(
                in_dram[each.source] + program.copied[each.destination].start,
                on_chip[each.destination].start,
                len(on_chip[each.destination]),
            )
            for each in launch.prefetches
        ),
        len(launch.awaits),
        launch.drains,
    )


def entry_of(program: Program, index: int, target: Target) -> Kernel:
    """A launch's entry in the report, without its timing."""
    launch, graph = program.graph.launches[index], program.graph
    tensors = (
        Tensor(
            name=name,
            size_bytes=graph.buffers[name].size_bytes,
            space="prefetched" if name in launch.prefetched else graph.buffers[name].space,
            written=name in launch.writes,
            packed=name in launch.packed,
        )
        for name in launch.reads
    )

    def held_bytes(written: bool) -> int:
        live = (name for name in program.residents[index] if (name in graph.written) == written)
        return sum(graph.buffers[name].size_bytes for name in live) // target.kernel_cores

    return Kernel(
        name=launch.name,
        ops=launch.origin.ops,
        source=launch.origin.source,
        macs=launch.macs,
        timing=None,
        module=launch.origin.module,
        notes=launch.origin.notes,
        cores=launch.cores,
        mapping=asdict(launch.mapping) if launch.mapping else {},
        tensors=tuple(tensors),
        scratchpad=ScratchpadUse(
            tile_bytes=program.binaries[index].executable.spad_bytes,
            intermediate_bytes=held_bytes(written=True),
            prefetched_bytes=held_bytes(written=False),
        ),
    )
