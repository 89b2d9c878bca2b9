"""The definition of every op that a kernel may hold, from its first text to its last pass but one."""

from collections.abc import Callable, Mapping
from types import MappingProxyType

from attrs import evolve
from mlir import ir

from togsim_ir import op_rules
from togsim_ir.added import INSTRUCTION
from togsim_ir.control import COMPUTE, END
from togsim_ir.lanes import CHECK, ROTATE, SHUFFLE
from togsim_ir.matmul import MATMUL, has_steps, side_count
from togsim_ir.matmul_format import MOST_PLANES, SIDES
from togsim_ir.operations import read_bool, read_ints
from togsim_ir.primitives import SPECIAL, SPECIAL_FUNCTIONS
from togsim_ir.schema import (
    AFFINE_MAP,
    BOOLEAN,
    BUFFER,
    CHECKED_BY_MLIR,
    DRAM,
    FLAGS,
    FLOATS,
    INDEX,
    INT32_MAX,
    NAME,
    NUMBER,
    VECTOR,
    OpDefinition,
    Operands,
    Regions,
    Scope,
    integer,
    integers,
    one_of,
    vector_of,
)
from togsim_ir.scratchpad import LOAD, READ, STORE
from togsim_ir.tables import LOOKUP, MOST_ENTRIES
from togsim_ir.trace_ops import DMA, DMA_AXES, MEMORY_BARRIER, READ_REGION, RUN_TILE, USES, USES_REGION
from togsim_ir.transfer import STORE_CHANNEL, TAG, TRANSFER, WAIT, Direction
from togsim_target import ARRAY_TYPE_OF

_COUNT = integer(1, INT32_MAX)
_COUNTS = integers(1, INT32_MAX)
_SLOT_STRIDES = integers(0, INT32_MAX)
_AXES = integers(shortest=0)
_BYTE_FORMAT = one_of(*(dtype.name.lower() for dtype in ARRAY_TYPE_OF if dtype.bytes == 1))


def _place(role: str) -> Operands:
    return Operands({f"{role} buffer": BUFFER, f"{role} part": NUMBER, f"{role} offset": NUMBER})


def _tag(role: str = "tag") -> Operands:
    return Operands({role: FLAGS, f"{role} index": NUMBER})


def _numbers(*roles: str) -> Operands:
    return Operands(dict.fromkeys(roles, NUMBER))


def _for_each(attribute: str) -> Callable[[ir.Operation], int]:
    return lambda op: len(read_ints(op, attribute)) if attribute in op.attributes else 0


_TOGSIM_OPS = {
    TRANSFER: OpDefinition(
        operands=(
            Operands({"DRAM buffer": DRAM, "DRAM index": NUMBER}),
            _place("scratchpad"),
            _tag(),
            _place("offset tile's").repeated(lambda op: read_bool(op, "indirect")),
            _numbers("low bound", "high bound").repeated(_for_each("masked_axes")),
            _numbers("DRAM stride").repeated(_for_each("strided_axes")),
        ),
        results=(),
        required={
            "direction": one_of(*Direction),
            "channel": integer(0, STORE_CHANNEL),
            "extents": _COUNTS,
            "dram_strides": integers(),
            "slot_strides": _SLOT_STRIDES,
            "lane_axis": integer(),
            "lane_stride": _COUNT,
            "masked_axes": _AXES,
            "fill": integer(),
            "indirect": BOOLEAN,
            "accumulate": BOOLEAN,
            "async": BOOLEAN,
        },
        optional={
            "offset_stride": integer(0),
            "shared_axes": _AXES,
            "strided_axes": _AXES,
            "sub_tile": _COUNTS,
            "idle_lanes": integer(0, INT32_MAX),
        },
        scope=Scope.CONTROL,
        rules=(op_rules.transfer_axes, op_rules.transfer, op_rules.sub_tiles),
    ),
    TAG: OpDefinition(
        operands=(), results=(INDEX,), required={"count": _COUNT}, scope=Scope.CONTROL, rules=(op_rules.tag,)
    ),
    WAIT: OpDefinition(operands=(_tag(),), results=(), scope=Scope.CONTROL, rules=(op_rules.wait,)),
    COMPUTE: OpDefinition(
        operands=(),
        results=(),
        regions=Regions(1, END, arguments=()),
        scope=Scope.CONTROL,
        rules=(op_rules.definitions_precede_uses,),
    ),
    MATMUL: OpDefinition(
        operands=(
            _place("input"),
            _tag("input tag"),
            _place("weight"),
            _tag("weight tag"),
            _place("accumulator"),
            Operands({"side buffer": BUFFER, "side tag": FLAGS}).repeated(side_count),
            Operands({"first step": INDEX, "end step": INDEX}, has_steps),
        ),
        results=(),
        required={
            "passes": integers(1, INT32_MAX, shortest=0),
            "depth": _COUNT,
            "rows": _COUNTS,
            "input_strides": integers(-INT32_MAX, INT32_MAX),
            "sum_strides": integers(-INT32_MAX, INT32_MAX),
            **dict.fromkeys(("inputs_start", "weights_start", "sums_start"), AFFINE_MAP),
        },
        optional={
            "summed": _COUNT,
            "overwrites": BOOLEAN,
            "has_steps": BOOLEAN,
            "input_format": _BYTE_FORMAT,
            "weight_format": _BYTE_FORMAT,
            "side": one_of(*SIDES),
            "planes": integer(1, MOST_PLANES),
            "plane_stride": integer(0, INT32_MAX),
            "extra_lag": integer(0, INT32_MAX),
        },
        regions=Regions(1, END, optional=1, arguments=("index",)),
        scope=Scope.CONTROL,
        rules=(op_rules.matmul_shape, op_rules.matmul_format, op_rules.matmul, op_rules.definitions_precede_uses),
    ),
    END: OpDefinition(operands=(), results=(), scope=Scope.BLOCK_END),
    LOAD: OpDefinition(
        operands=(_place("scratchpad"),), results=(VECTOR,), optional={"length": _COUNT}, rules=(op_rules.access,)
    ),
    STORE: OpDefinition(
        operands=(_place("scratchpad"), Operands({"value": VECTOR})),
        results=(),
        optional={"length": _COUNT},
        rules=(op_rules.access,),
    ),
    READ: OpDefinition(operands=(_place("scratchpad"),), results=(INDEX,), scope=Scope.CONTROL, rules=(op_rules.read,)),
    LOOKUP: OpDefinition(
        operands=(_numbers("position"),),
        results=(INDEX,),
        required={"table": integers(-INT32_MAX, INT32_MAX, longest=MOST_ENTRIES)},
        scope=Scope.CONTROL,
    ),
    SPECIAL: OpDefinition(
        operands=(Operands({"operand": FLOATS}),),
        results=(FLOATS,),
        required={"function": one_of(*SPECIAL_FUNCTIONS)},
        rules=(op_rules.one_type,),
    ),
    INSTRUCTION: OpDefinition(
        operands=(Operands({"operand": VECTOR}).repeated(lambda op: min(max(len(op.operands), 1), 3)),),
        results=(VECTOR,),
        required={"name": NAME},
        rules=(op_rules.one_type,),
    ),
    ROTATE: OpDefinition(
        operands=(Operands({"operand": VECTOR}),),
        results=(VECTOR,),
        required={"by": integer(0), "length": _COUNT},
        rules=(op_rules.one_type, op_rules.rotate),
    ),
    SHUFFLE: OpDefinition(
        operands=(Operands({"operand": VECTOR, "source positions": vector_of("i16")}),),
        results=(VECTOR,),
        rules=(op_rules.one_width, op_rules.shuffle),
    ),
    CHECK: OpDefinition(
        operands=(
            Operands({"mask": vector_of("i1"), "indices": vector_of("i64")}),
            _numbers("bound").repeated(lambda op: "bound" not in op.attributes),
        ),
        results=(),
        required={"site": integer(0)},
        optional={"bound": integer()},
        rules=(op_rules.one_width,),
    ),
}


def _event(*operands: Operands) -> OpDefinition:
    return OpDefinition(operands=operands, results=(), scope=Scope.CONTROL)


_TRACE_OPS = {
    USES: evolve(_event(Operands({"buffer": BUFFER, "part": NUMBER})), required={"writes": BOOLEAN}),
    DMA: evolve(
        _event(
            _numbers("address", "region", "offset region", "tag"),
            _numbers("bound").repeated(lambda op: 2 * DMA_AXES),
            _numbers("DRAM stride").repeated(_for_each("strided_axes")),
        ),
        required={
            "extents": integers(1, INT32_MAX, DMA_AXES, DMA_AXES),
            "dram_strides": integers(shortest=DMA_AXES, longest=DMA_AXES),
            "element_bytes": integer(1, 8),
            "lane_axis": integer(0, DMA_AXES - 1),
            "shared_axes": integer(0, (1 << DMA_AXES) - 1),
            **dict.fromkeys(("store", "accumulate", "indirect", "async"), BOOLEAN),
        },
        optional={"strided_axes": integers(0, DMA_AXES - 1, 0, DMA_AXES), "idle_lanes": integer(0, INT32_MAX)},
    ),
    USES_REGION: evolve(_event(_numbers("region")), required={"writes": BOOLEAN}),
    READ_REGION: evolve(_event(_numbers("region")), results=(INDEX,)),
    RUN_TILE: evolve(_event(), required={"tile": integer(0, INT32_MAX)}),
    MEMORY_BARRIER: _event(_numbers("tag")),
}


def _upstream(*attributes: str) -> OpDefinition:
    """One of MLIR's own ops, which may have these attributes."""
    return OpDefinition(optional=dict.fromkeys(attributes, CHECKED_BY_MLIR))


def _family(dialect: str, names: str, definition: OpDefinition) -> dict[str, OpDefinition]:
    return {f"{dialect}.{name}": definition for name in names.split()}


_UPSTREAM_OPS = {
    "func.func": evolve(
        _upstream("sym_name", "function_type", "sym_visibility"), regions=Regions(1, "func.return"), scope=Scope.MODULE
    ),
    "func.return": OpDefinition(scope=Scope.BLOCK_END),
    "func.call": evolve(_upstream("callee"), scope=Scope.CONTROL, rules=(op_rules.call,)),
    "memref.global": evolve(
        _upstream("sym_name", "type", "initial_value", "sym_visibility", "alignment"),
        scope=Scope.MODULE,
        rules=(op_rules.buffer,),
    ),
    "memref.get_global": _upstream("name"),
    "memref.extract_aligned_pointer_as_index": _upstream(),
    "scf.for": OpDefinition(regions=Regions(1, "scf.yield"), rules=(op_rules.loop,)),
    "scf.if": OpDefinition(regions=Regions(2, "scf.yield", optional=1)),
    "scf.yield": OpDefinition(scope=Scope.BLOCK_END),
    **_family("affine", "apply min max", OpDefinition(required={"map": AFFINE_MAP})),
    "arith.constant": evolve(_upstream("value"), rules=(op_rules.constant,)),
    **_family("arith", "addi subi muli shli", _upstream("overflowFlags")),
    **_family("arith", "divsi divui remsi remui", OpDefinition(rules=(op_rules.division,))),
    **_family("arith", "andi ori xori shrsi shrui minsi minui maxsi maxui select", _upstream()),
    **_family("arith", "extsi extui trunci sitofp uitofp fptosi fptoui bitcast index_cast index_castui", _upstream()),
    **_family("arith", "addf subf mulf divf negf minimumf maximumf maxnumf minnumf extf truncf", _upstream("fastmath")),
    "arith.cmpi": _upstream("predicate"),
    "arith.cmpf": _upstream("predicate", "fastmath"),
    **_family("math", "absf sqrt fma copysign floor ceil trunc roundeven", _upstream("fastmath")),
    "vector.splat": _upstream(),
    **_family("llvm", "inttoptr ptrtoint extractelement mlir.poison", _upstream()),
    **_family("llvm.intr", "experimental.stepvector vp.load vp.store", _upstream()),
    **_family("llvm", "load store", _upstream("alignment", "ordering")),
    "llvm.getelementptr": _upstream("rawConstantIndices", "elem_type"),
    "llvm.inline_asm": _upstream("asm_string", "constraints", "has_side_effects"),
    "llvm.call_intrinsic": _upstream("intrin", "fastmathFlags"),
    "llvm.mlir.addressof": _upstream("global_name"),
    "llvm.mlir.global": evolve(
        _upstream(
            "sym_name",
            "global_type",
            "linkage",
            "value",
            "alignment",
            "addr_space",
            "constant",
            "visibility_",
            "unnamed_addr",
        ),
        regions=Regions(1, optional=1),
        scope=Scope.MODULE,
    ),
}

OPS: Mapping[str, OpDefinition] = MappingProxyType(_TOGSIM_OPS | _TRACE_OPS | _UPSTREAM_OPS)
