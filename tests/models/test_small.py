"""Each architecture, a layer or two deep, on a target so small that most kernels take several tiles."""

import pytest
import torch
from agreement import assert_runs_wholly_on_the_npu, stirred
from zoo import BUILDERS


@pytest.mark.parametrize("build", BUILDERS, ids=lambda build: build.__name__)
def test_matches_pytorch(build):
    torch.manual_seed(0)
    model, inputs = build(small=True)
    assert_runs_wholly_on_the_npu(stirred(model), inputs, "small8", mode="functional")
