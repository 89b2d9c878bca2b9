"""Each case breaks one rule in a kernel that is otherwise sound."""

from collections.abc import Callable
from types import SimpleNamespace

import pytest
import sympy
from attrs import evolve

from togsim_ir import verify
from togsim_ir.affine import affine_map
from togsim_ir.builder import build_kernel
from togsim_ir.control import compute_tile, repeat
from togsim_ir.matmul import Matmul, MatmulOperand, RowRun
from togsim_ir.operations import attribute, find
from togsim_ir.scalars import Scalar
from togsim_ir.scratchpad import Place, read
from togsim_ir.transfer import TRANSFER, Direction, Tag, Transfer, Walk
from togsim_ir.vectors import Vec
from togsim_target import DType, Error, load_target

TARGET = load_target("small8")

type Body = Callable[[SimpleNamespace], object]


def check(body: Body) -> None:
    with build_kernel(TARGET, [(DType.F32, 64)], "model.py:7") as kernel:
        floats, tag = kernel.buffer("floats", DType.F32, 64), Tag(Tag.declare(2), Scalar(1))
        start = affine_map([0], [sympy.Symbol("i")])
        factor = MatmulOperand(floats, tag, start)
        body(
            SimpleNamespace(
                module=kernel.module,
                floats=floats,
                narrow=kernel.buffer("narrow", DType.I8, 16),
                tag=tag,
                load=Transfer(Direction.LOAD, kernel.arguments[0], Scalar(0), floats, tag, (ROWS, COLUMNS), 1),
                matmul=Matmul(factor, factor, floats, start, (1,), (RowRun(8, 1, 1),), 8),
            )
        )
        verify(kernel.module, TARGET)


ROWS, COLUMNS = Walk(4, 16, 2), Walk(16, 1, 1)


def load(**changes: object) -> Body:
    return lambda k: evolve(k.load, **changes).emit()


def matmul(**changes: object) -> Body:
    return lambda k: evolve(k.matmul, **changes).emit()


def tampered(name: str, value: object) -> Body:
    def body(k: SimpleNamespace) -> None:
        k.load.with_walk(0, evolve(ROWS, clamp=(Scalar(0), Scalar(3)))).emit()
        find(k.module.operation, TRANSFER)[0].attributes[name] = attribute(value)

    return body


def computing(inner: Body) -> Body:
    def body(k: SimpleNamespace) -> None:
        with compute_tile():
            inner(k)

    return body


def loop_of_varying_length(k: SimpleNamespace) -> None:
    with repeat(3) as outer, compute_tile(), repeat(2):
        pass
    find(k.module.operation, "scf.for")[1].operands[1] = outer.value


FAULTS: list[tuple[str, Body]] = [
    ("transfer: it must have 12 operands, and has 9", tampered("indirect", True)),
    ("transfer: it must have 7 operands, and has 9", tampered("masked_axes", ())),
    ("transfer: masked_axes must be among its 2 axes", tampered("masked_axes", (2,))),
    ("transfer: lane_axis must be one of its 2 axes", load(lane_axis=-1)),
    ('transfer: its attribute direction must be one of "load", "store", and is "up"', tampered("direction", "up")),
    ("transfer: dram_strides must have as many entries as extents, 1, and has 2", tampered("extents", (4,))),
    ("transfer: sub_tile must have as many entries as extents, 2, and has 1", load(sub_tile=(4,))),
    ("transfer: its attribute lane_stride must be an i64 from 1 to", load(lane_stride=0)),
    ("transfer: its attribute extents must be an array<i64> of 1 to 32", load(walks=(Walk(0, 1, 1), COLUMNS))),
    ("transfer: the DRAM and scratchpad elements differ in size", lambda k: load(place=k.narrow)(k)),
    ("transfer: a load cannot use channel 3", load(channel=3)),
    ("transfer: a store cannot use channel 0", load(direction=Direction.STORE)),
    ("transfer: only a store can accumulate", load(accumulate=True)),
    ("transfer: offsets must be integers", lambda k: load(offsets=k.floats)(k)),
    ("transfer: its tag must come from togsim.tag", lambda k: load(tag=Tag(Scalar(0).value, Scalar(0)))(k)),
    ("transfer: its scratchpad buffer must come from memref.get_global", lambda k: load(place=Place(k.load.dram))(k)),
    ("transfer: the tile runs past the end of spad_floats", load(walks=(Walk(5, 16, 2), COLUMNS))),
    ("transfer: the tile runs past the end of spad_floats", lambda k: load(place=k.floats + 8)(k)),
    ("transfer: the tile runs past the end of spad_floats", load(lane_stride=3)),
    ("transfer: the tile runs past the end of spad_narrow", lambda k: load(offsets=k.narrow)(k)),
    ("transfer: sub-tile size 3 does not divide extent 4", load(sub_tile=(3, 16))),
    ("transfer: a sub-tile must cut the lane axis at a multiple of 8", load(sub_tile=(4, 4))),
    ("transfer: idle_lanes must be fewer than the 8 lanes", load(idle_lanes=8)),
    ("transfer: the tile runs past the end of spad_floats", load(idle_lanes=1)),
    ("read: it reads an i32, and spad_floats holds f32", lambda k: read(k.floats)),
    ("matmul: it can overwrite its accumulator only if", matmul(passes=(3,), summed=3, overwrites=True)),
    ("wait: tag index 2 is beyond the tag's count of 2", lambda k: Tag(k.tag.flags, Scalar(2)).wait()),
    ("matmul: its depth is 9 rows of weights, and an array has 8", matmul(k=9)),
    ("matmul: its innermost rows must be contiguous", matmul(rows=(RowRun(4, 2, 1),))),
    ("matmul: the arrays do not multiply f32 by f32 into i8", lambda k: matmul(accumulator=k.narrow)(k)),
    ("transfer: it must stand in the kernel, outside every compute tile", computing(load())),
    ("wait: it must stand in the kernel, outside every compute tile", computing(lambda k: k.tag.wait())),
    ("matmul: it must stand in the kernel, outside every compute tile", computing(matmul())),
    ("compute: it must stand in the kernel, outside every compute tile", computing(computing(lambda k: None))),
    ("scf.for: in a compute tile it needs constant bounds, because the tile is costed once", loop_of_varying_length),
]


@pytest.mark.parametrize(("message", "body"), FAULTS, ids=[message for message, _ in FAULTS])
def test_a_fault_is_named_with_its_source_line(message: str, body: Body) -> None:
    with pytest.raises(Error) as refusal:
        check(body)
    assert str(refusal.value).startswith(f"model.py:7: {'' if message.startswith('scf.') else 'togsim.'}{message}")


def test_the_rules_of_mlir_hold_too() -> None:
    with pytest.raises(Error, match=r"(?s)model\.py.*arith\.addf"):
        check(lambda k: Vec.constant(1, DType.F32, 2) + Vec.constant(1, DType.F64, 2))


@pytest.mark.parametrize(
    "body",
    [
        load(),
        load(sub_tile=(2, 8)),
        load(direction=Direction.STORE, channel=3, accumulate=True),
        lambda k: load(offsets=k.narrow, walks=(evolve(ROWS, shares_offsets=True), COLUMNS))(k),
        matmul(),
    ],
    ids=["a tile that just fits", "sub-tiles", "an accumulating store", "shared offsets that just fit", "a matmul"],
)
def test_a_sound_kernel_passes(body: Body) -> None:
    check(body)
