"""Published weights, in the models that transformers makes of them."""

import pytest
import torch
import transformers as hf
from agreement import assert_runs_wholly_on_the_npu

import togsim

SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEXT = "A systolic array keeps its weights in place, while rows of inputs stream through it, one in each cycle."


def tokens(name):
    return hf.AutoTokenizer.from_pretrained(name)(TEXT, return_tensors="pt").input_ids


@pytest.mark.parametrize("name", ["microsoft/resnet-50", "google/vit-base-patch16-224"])
def test_a_classifier(name):
    torch.manual_seed(0)
    model = hf.AutoModelForImageClassification.from_pretrained(name)
    assert_runs_wholly_on_the_npu(model, [torch.randn(1, 3, 224, 224)], "tpuv3")


def test_bert_on_a_padded_batch():
    name = "google-bert/bert-base-uncased"
    batch = hf.AutoTokenizer.from_pretrained(name)([TEXT, TEXT[:40]], padding=True, return_tensors="pt")
    assert_runs_wholly_on_the_npu(hf.AutoModel.from_pretrained(name), [batch.input_ids, batch.attention_mask], "tpuv3")


@pytest.mark.parametrize("name", ["distilbert/distilgpt2", SMOLLM])
def test_a_language_model(name):
    model = hf.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    assert_runs_wholly_on_the_npu(model, [tokens(name)], "tpuv3")


def test_a_language_model_in_bf16():
    """Over thirty layers, two orders of rounding drift apart. So each is measured against fp32."""
    model, ids = hf.AutoModelForCausalLM.from_pretrained(SMOLLM, dtype=torch.bfloat16), tokens(SMOLLM)
    result = togsim.run(model, ids, target="tpuv3")
    with torch.no_grad():
        got, eager, exact = result.outputs.logits, model(ids).logits, model.float()(ids).logits
    ours, theirs, apart = (
        float((a - b).abs().max() / exact.abs().max()) for a, b in [(got, exact), (eager, exact), (got, eager)]
    )
    print(f"{len(result.report.kernels)} kernels, {result.report.cycles} cycles, off by {apart:.1e}")
    print(f"from fp32: {ours:.1e}, and eager PyTorch {theirs:.1e}")
    assert got.dtype is torch.bfloat16 and not result.report.host_ops
    assert (got - exact).norm() <= 1.25 * (eager - exact).norm()
