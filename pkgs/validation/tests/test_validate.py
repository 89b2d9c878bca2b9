"""Tables of measured times, made up here, and the programs that their rows stand for."""

import re
from pathlib import Path

import pytest
import torch

import togsim
from togsim_validation import build, read_table
from togsim_validation.programs import PROGRAMS, columns_of

TABLE = "op,workload,M,K,N,rows,cols,cycles\ngemm,=first,24,16,8,,,1000\nsoftmax,,,,,8,40,500\n"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


def saved(text: str) -> Path:
    Path("small8.csv").write_bytes(text.encode())
    return Path("small8.csv")


@pytest.mark.parametrize("op", [op for op in PROGRAMS if op == "resnet18" or not op.startswith("resnet")])
def test_every_kind_of_row_is_a_program(op: str) -> None:
    model, inputs = build(op, {name: 32 for name, required in columns_of(op, ()).items() if required}, torch.bfloat16)
    assert {each.dtype for each in torch.utils._pytree.tree_leaves(model(*inputs))} == {torch.bfloat16}


def test_a_row_may_give_the_sizes_of_its_outputs() -> None:
    header = "op,batch,c_in,c_out,out_p,out_q,kernel_r,kernel_s,stride,cycles\n"
    rows = read_table(saved(header + "gemm,1,6,7,5,1,1,1,1,10\nconv,2,3,8,5,4,3,2,2,10\n"))
    cases = (build(row.op, row.sizes, torch.int8) for row in rows)
    assert [model(*inputs).shape for model, inputs in cases] == [(5, 7), (2, 8, 5, 4)]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + TABLE.replace("\n", "\r\n"),
        "sep=;\n" + TABLE.replace(",", ";"),
        TABLE.replace(",", "\t").replace("op", "OP").replace("gemm", "GEMM"),
        TABLE.replace("24", '"24"').replace("1000\n", "1e3\n,,,\n\n"),
    ],
)
def test_a_table_reads_as_people_save_it(text: str) -> None:
    def contents(path):
        return [(row.name, row.op, row.sizes, row.measured) for row in read_table(path)]

    assert contents(saved(text)) == contents(saved(TABLE))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TABLE.replace("softmax", "softmx"), "small8.csv:3: the op 'softmx'"),
        (TABLE.replace("24", "2.5"), "m must be a positive whole number"),
        (TABLE.replace("24", ""), "needs a value in the columns m"),
        (TABLE.replace("cols", "rows"), "rows is given twice"),
        (TABLE.replace("cycles", "time"), "named cycles, ns, us or ms"),
        (TABLE.replace("1000", "1,000"), "the row has 9 cells"),
        ("M,K,N,ns\n", "no rows"),
    ],
)
def test_a_bad_table_is_refused(text: str, message: str) -> None:
    with pytest.raises(togsim.Error, match=re.escape(message)):
        read_table(saved(text))
