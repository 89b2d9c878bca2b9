"""Traces are read right, or refused with their line."""

import pytest

from togsim_serving import read_trace
from togsim_target import Error

AZURE, VIDUR = "TIMESTAMP,ContextTokens,GeneratedTokens\n", "arrived_at,num_prefill_tokens,num_decode_tokens\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        AZURE + "2023-11-16 23:59:59.7500000,10,2\r\n\r\n2023-11-17 0:00:01.25,30,4",
        AZURE + '2023-11-16T12:00:00Z,10,2\n"2023-11-16 14:00:01.5+02:00", 30, 4\n,,\n',
        VIDUR + "1700000000.25,10.0,2\n1700000001.75,30,4\n",
        "id;num_decode_tokens;num_prefill_tokens;Arrived_At\ra;2;10;0,5\rb;4;30;2\r",
    ],
)
def test_spellings(tmp_path, text, encoding):
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    read = [(each.arrival_s, each.prompt_tokens, each.output_tokens) for each in read_trace(tmp_path / "t.csv")]
    assert read == [(0, 10, 2), (1.5, 30, 4)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", ":1: a trace needs"),
        (AZURE, "has no requests"),
        *((AZURE + f"{time},1,1", ":2: TIMESTAMP is") for time in ("17:04.0", "11/12/2023 18:17:03", "45246.76185")),
        *((AZURE + f"{time},1,1", ":2: TIMESTAMP is") for time in ("2023-11-16 18:17", "2023-13-16 18:17:03")),
        (AZURE + "2023-11-16 18:17:03,1,1\n2023-11-16 18:17:03Z,1,1", ":3: some timestamps have a time zone"),
        *((VIDUR + f"{time},1,1", ":2: arrived_at is") for time in ("1.70016E+09", "-1", "nan", '"1,500"', "")),
        *((VIDUR + f"0,1,1\n\n1,{n},1", ":4: num_prefill_tokens is") for n in ("0", "4.808", "4.000", '"4,808"')),
        (VIDUR + "0,5,100,1", ":2: this row has 4 cells"),
        (VIDUR + '0,"1,1', ":2: not valid CSV"),
    ],
)
def test_refusals(tmp_path, text, message):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(Error, match=message):
        read_trace(tmp_path / "t.csv")
