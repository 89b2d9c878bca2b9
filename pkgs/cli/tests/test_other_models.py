"""Exported programs and SCALE-Sim's topologies, as the models of `compile` and `sweep`."""

import json

import pytest
import torch
from torch.nn import functional

import togsim
from togsim_command import main
from togsim_command.topology_file import Convolution, Gemm, read_topology


def result(capfd, *arguments):
    assert main([*map(str, arguments), "--target", "small8", "--json"]) == 0
    return json.loads(capfd.readouterr().out)


class Attention(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.projection = torch.nn.Linear(8, 8)

    def forward(self, x, values):
        return functional.scaled_dot_product_attention(self.projection(x), x, values)


def test_an_exported_program_has_the_kernels_of_its_module(tmp_path, capfd):
    model, x, values = Attention(), torch.randn(5, 8), torch.randn(5, 3)
    torch.export.save(torch.export.export(model, (x,), {"values": values}), tmp_path / "model.pt2")
    report, own = result(capfd, "compile", tmp_path / "model.pt2"), togsim.run(model, x, values, target="small8").report
    assert report["check"]["passed"] and report["cycles"] == own.cycles
    assert [(x["source"], x["module"]) for x in report["kernels"]] == [(x.source, x.module) for x in own.kernels]


def test_a_file_that_is_no_exported_program(tmp_path, capfd):
    (tmp_path / "text.pt2").write_text("model")
    torch.save({}, tmp_path / "weights.pt2")
    for name in ("text.pt2", "weights.pt2"):
        assert main(["compile", str(tmp_path / name)]) == 2
        assert "torch.export.save" in (message := capfd.readouterr().err) and "Traceback" not in message


def test_a_topology_has_a_row_for_each_layer(tmp_path, capfd):
    (path := tmp_path / "net.csv").write_text("Name,H,W,R,S,C,F,Stride,\nconv,8,6,3,2,3,4,2,\nDP,5,5,3,3,4,1,1,\n")
    macs = [("conv", 3 * 3 * 3 * 2 * 3 * 4), ("DP", 3 * 3 * 3 * 3 * 4)]
    report = result(capfd, "compile", path, "--out", tmp_path / "out")
    assert report["check"]["passed"] and [(row["layer"], row["macs"]) for row in report["layers"]] == macs
    assert sum(row["cycles"] for row in report["layers"]) == report["cycles"]
    assert "The stride of conv leaves a margin" in report["notes"][-1]
    assert (tmp_path / "out/layers.csv").read_text().startswith("layer,macs,cycles,")
    rows = result(capfd, "sweep", path, "--workers", "0")
    assert [(row["layer"], row["macs"]) for row in rows] == macs and rows[0]["cycles"] == report["layers"][0]["cycles"]
    options = ("--space", "num_cores=1", "--workers", "0")
    (narrow,), (wide,) = (result(capfd, "explore", path, *options, "--dtype", each) for each in ("int8", "fp32"))
    assert (narrow["cycles"], narrow["notes"]) == (report["cycles"], report["notes"])
    assert wide["dram_read_bytes"] > narrow["dram_read_bytes"] and "run in fp32" in wide["notes"][0]


@pytest.mark.parametrize(
    "text",
    [
        "Layer,M,N,K,\na,1,2,3,\nb,4,5,6,",
        "\ufeffMy network\r\n\r\nlayer ; k ; m ; n\r\n a ;3;1;2;;\r\n;;;\r\nb;6;4;5\r\n",
        "a\t1\t2\t3\t1:1\n# a comment\nb\t4.0\t5.00E+00\t6\t1:1\n",
        "K,Layer,N,M,Notes\nMy network\n3,a,2,1,the first\n6,b,5,4\n",
        "Layer,M,N,K,,MACs\na,1,2,3,,6\nb,4,5,6,,120\n",
    ],
)
def test_topologies_as_people_save_them(tmp_path, text):
    (tmp_path / "net.csv").write_text(text, encoding="utf-8")
    assert read_topology(tmp_path / "net.csv") == [Gemm("a", 1, 2, 3), Gemm("b", 4, 5, 6)]


@pytest.mark.parametrize(
    "text",
    [
        "Layer,IFMAP Width,IFMAP Width,Filter Height,Filter Width,Channels,Num Filter,Strides,,M,N,K\n"
        "a,7,6,5,4,3,2,1,,9,2,60",
        "Strides,Num Filter,Channels,Filter Width,Filter Height,IFMAP Width,IFMAP Height,Layer name\n1,2,3,4,5,6,7,a",
    ],
)
def test_a_convolutions_columns(tmp_path, text):
    (tmp_path / "net.csv").write_text(text)
    assert read_topology(tmp_path / "net.csv") == [Convolution("a", 7, 6, 5, 4, 3, 2, 1)]


def test_layers_get_names_of_their_own(tmp_path):
    (tmp_path / "net.csv").write_text("a.b,1,2,3\na.b,4,4,1,1,2,3,1\n")
    assert read_topology(tmp_path / "net.csv") == [
        Gemm("a_b", 1, 2, 3),
        Convolution("a_b (line 2)", 4, 4, 1, 1, 2, 3, 1),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Layer,M,N,K\n", "it has no layer"),
        ("a,1,2,3\nb,1,2", ":2: this row has 2 cells"),
        ("a,?,?,3\nb,1,2,3", r":1: '\?' is no size"),
        ("a,1,2,3\nTotal,1,2,3", "looks like a sum"),
        ("a,1,2,0", "'0' is no size"),
        ("a;1.024;2;3", "'1.024' is no size"),
        ("a,1,2,3,2:4", "the sparsity 2:4 is not modelled"),
        ("Layer,M,N,K,,Batch\na,1,2,3,,4", "the column 'Batch' has '4', which is not modelled"),
        ("Layer,M,N,K\na,1,2,3,4", "column 5 has '4'"),
        ("Name,H,W,R,S,C,F,Stride\na,1,2,3", "this row has 3 cells"),
        ("Name,Stride,H,W,R,S,C,F\na,1,2,2,1,1,1,1", "the header has 'Stride' in column 2"),
        ("a,2,2,3,3,1,1,1", "the filter of 3 x 3 is larger than the input"),
    ],
)
def test_a_flawed_topology_is_refused(tmp_path, text, message):
    (tmp_path / "net.csv").write_text(text)
    with pytest.raises(togsim.Error, match=message):
        read_topology(tmp_path / "net.csv")
