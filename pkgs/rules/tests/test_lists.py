"""The rules for ops on lists of tensors give what the ops themselves do."""

import pytest
import torch

from togsim_rules.lists import RULES


@pytest.mark.parametrize("op", RULES, ids=str)
def test_a_rule_agrees_with_its_op(op):
    generator = torch.Generator().manual_seed(0)
    arguments = [
        [torch.rand(size, generator=generator) for size in (3, 5)] if "Tensor" in str(each.type) else [0.25, 0.5]
        for each in op._schema.arguments
        if not each.has_default_value()
    ]
    torch.testing.assert_close(RULES[op](*arguments), list(op(*arguments)))
