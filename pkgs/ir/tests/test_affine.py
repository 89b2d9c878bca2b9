import pytest
import sympy
from mlir import ir

from togsim_ir import mlir_context
from togsim_ir.affine import affine_map, evaluate
from togsim_ir.builder import build_kernel
from togsim_ir.control import repeat
from togsim_ir.operations import producer_of
from togsim_ir.scalars import Scalar
from togsim_target import Error, load_target

I, J = sympy.symbols("i j")  # noqa: E741


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        (sympy.Integer(-7), "-7"),
        (J, "d1"),
        (3 * I - J + 5, "d0 * 3 - d1 + 5"),
        (sympy.floor((I + 1) / 4), "(d0 + 1) floordiv 4"),
        (sympy.ceiling((3 - I) / 2), "(-d0 + 3) ceildiv 2"),
        (sympy.Mod(I + J, 3), "(d0 + d1) mod 3"),
        (8 * sympy.floor(I / 2) + J, "d1 + (d0 floordiv 2) * 8"),
    ],
    ids=str,
)
def test_sympy_becomes_affine(expression: sympy.Expr, expected: str) -> None:
    with mlir_context():
        assert affine_map([expression], [I, J]) == ir.Attribute.parse(f"affine_map<(d0, d1) -> ({expected})>")


@pytest.mark.parametrize(
    "expression", [I * J, I**2, I / 2, sympy.floor(I / J), sympy.Mod(I, J), abs(I), sympy.Symbol("k")], ids=str
)
def test_what_is_not_affine_is_refused(expression: sympy.Expr) -> None:
    with mlir_context(), pytest.raises(Error, match="is not affine in i, j"):
        affine_map([expression], [I, J])


def test_known_values_fold() -> None:
    assert evaluate(sympy.Max(0, sympy.ceiling((3 - I) / 2)), {I: Scalar(-4)}).known == 4


@pytest.mark.parametrize(
    ("expression", "op", "results"),
    [
        (I + J, "affine.apply", "d0 + 5"),
        (sympy.Min(8, J - I), "affine.min", "8, -d0 + 5"),
        (sympy.Max(0, J - I), "affine.max", "0, -d0 + 5"),
    ],
    ids=str,
)
def test_a_loop_variable_gives_one_affine_op(expression: sympy.Expr, op: str, results: str) -> None:
    with build_kernel(load_target("small8"), [], "model.py:1"), repeat(3) as counter:
        made = producer_of(evaluate(expression, {I: counter, J: Scalar(5)}).value)
        assert made.name == op
        assert made.attributes["map"] == ir.Attribute.parse(f"affine_map<(d0) -> ({results})>")
