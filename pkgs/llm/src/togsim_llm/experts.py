"""A mixture of experts as grouped matmuls, so that only the experts that have tokens are read."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers.integrations.moe import ALL_EXPERTS_FUNCTIONS

from togsim_llm.groups import override
from togsim_llm.quantised import QuantisedLinear
from togsim_target import Error

_NAME = "togsim_routed"


def routed_experts(experts: Any, x: Tensor, chosen: Tensor, weights: Tensor, weighs_inputs: bool = False) -> Tensor:
    """An experts function for transformers. The module's `routes`, if it has any, replace the router's choice."""
    tokens, each = chosen.shape
    numbers, order = (chosen if experts.routes is None else experts.routes).flatten().int().sort(stable=True)
    ends = (numbers <= torch.arange(experts.expert_count)[:, None]).sum(1, dtype=torch.int32)

    def project(name: str, rows: Tensor) -> Tensor:
        stored = getattr(experts, name)
        is_narrow = isinstance(stored, QuantisedLinear)
        matrices = stored.dequantised().mT if is_narrow else stored if experts.is_transposed else stored.mT
        # Unlike PyTorch's grouped matmul, this takes any type.
        rows = torch.ops.transformers.grouped_mm_fallback(rows, matrices, ends)
        rows = stored.rescaled(rows) if is_narrow else rows
        return rows + getattr(experts, f"{name}_bias")[numbers] if experts.has_bias else rows

    rows = (x[:, None] * weights[..., None]).flatten(0, 1)[order] if weighs_inputs else x[order // each]
    if experts.has_gate:
        rows = experts._apply_gate(project("gate_up_proj", rows))
    else:
        rows = experts.act_fn(project("up_proj", rows))
    places = torch.zeros_like(order).scatter(0, order, torch.arange(len(order)))
    results = project("down_proj", rows)[places.view(tokens, each)]
    return (results if weighs_inputs else results * weights[..., None]).sum(1).to(x.dtype)


class _Llama4Experts:
    has_gate, has_bias, is_transposed = True, False, True

    def _apply_gate(self: Any, both: Tensor) -> Any:
        gate, up = both.chunk(2, -1)
        return self.act_fn(gate) * up

    def forward(self, x: Tensor, chosen: Tensor, weights: Tensor) -> Tensor:
        return routed_experts(self, x, chosen, weights, weighs_inputs=True)


class _Llama4Mixture:
    """transformers sends every token through every expert of Llama 4, mostly with a weight of zero."""

    def forward(self: Any, x: Tensor) -> tuple[Tensor, Tensor]:
        x = x.flatten(0, -2)
        logits = functional.linear(x, self.router.weight)
        best, chosen = logits.topk(self.top_k)
        return self.shared_expert(x) + self.experts(x, chosen, best.sigmoid()), logits


def take_over_experts(model: Any) -> list[Any]:
    """The modules that hold experts, in the order of their layers."""
    ALL_EXPERTS_FUNCTIONS.register(_NAME, routed_experts)
    found = []
    for name, module in model.named_modules():
        if type(module).__name__ == "Llama4TextMoe":
            override(module, _Llama4Mixture)
            override(module.experts, _Llama4Experts)
        elif hasattr(module, "is_transposed") and hasattr(module, "down_proj"):
            if hasattr(module, "config"):
                module.config._experts_implementation = _NAME
            module.routes, module.expert_count = None, len(module.down_proj)
            found.append(module)
        elif type(module).__name__.endswith("Experts") or (name.endswith(".experts") and _has_weights(module)):
            raise Error(f"the experts of a {model.config.model_type} model ({name}) are not modelled")
    return found


def _has_weights(module: nn.Module) -> bool:
    return next(module.parameters(), None) is not None
