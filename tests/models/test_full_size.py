"""The architectures for which test_pretrained.py has no weights, at their usual sizes."""

import pytest
import torch
import zoo
from agreement import assert_runs_wholly_on_the_npu, stirred

BUILDERS = (zoo.mobilenet_v2, zoo.convnext_v2, zoo.swin_v2, zoo.clip_vision, zoo.t5, zoo.mixtral, zoo.unet, zoo.dlrm)


@pytest.mark.parametrize("build", BUILDERS, ids=lambda build: build.__name__)
def test_matches_pytorch(build):
    torch.manual_seed(0)
    model, inputs = build(small=False)
    assert_runs_wholly_on_the_npu(stirred(model), inputs, "tpuv3")
