"""Marks weights as 2:4 sparse, by storing them compressed."""

from collections.abc import Collection

import torch
from torch import Tensor, nn
from torch.nn import functional

from togsim_rules import sparse
from togsim_target import Error

_DTYPES = (torch.float32, torch.bfloat16, torch.float16, torch.int8, torch.float8_e4m3fn, torch.float8_e5m2)
_BYTE_DEPTH = sparse.GROUP * sparse.INDICES_PER_BYTE // sparse.KEPT


def _compressed(weight: Tensor, name: str) -> tuple[Tensor, Tensor]:
    """The kept weights and their indices, with K last and padded to whole bytes of indices."""
    if weight.ndim != 2 or 0 in weight.shape or weight.dtype not in _DTYPES:
        listed = ", ".join(str(each).removeprefix("torch.") for each in _DTYPES)
        raise Error(f"{name} is {weight.dtype} of shape {tuple(weight.shape)}; a sparse weight is a matrix of {listed}")
    groups = functional.pad(weight.detach().float(), (0, -weight.shape[1] % _BYTE_DEPTH))
    groups = groups.reshape(len(weight), -1, sparse.GROUP)
    is_used = groups != 0
    if not weight.is_meta and len(broken := (is_used.sum(2) > sparse.KEPT).nonzero()):
        row, group = broken[0].tolist()
        raise Error(
            f"{name} is not 2:4 sparse: {len(broken):,} of its groups of four along the input features have more than "
            f"two nonzeros, the first at [{row}, {sparse.GROUP * group}:{sparse.GROUP * (group + 1)}]. Prune it first"
        )
    positions = is_used.byte().argsort(dim=2, descending=True, stable=True)[..., : sparse.KEPT].sort().values
    shifts = torch.arange(0, 8, 8 // sparse.INDICES_PER_BYTE, device=weight.device)
    indices = (positions.reshape(len(weight), -1, len(shifts)) << shifts).sum(2).byte()
    return groups.gather(2, positions).flatten(1).to(weight.dtype), indices


class SparseLinear(nn.Module):
    """`functional.linear` with a frozen 2:4 sparse weight. int8 inputs give int32, and 8-bit floats give float32."""

    kept: Tensor
    indices: Tensor
    bias: Tensor | None

    def __init__(self, weight: Tensor, bias: Tensor | None = None, *, name: str = "the weight") -> None:
        super().__init__()
        kept, indices = _compressed(weight, name)
        self.out_features, self.in_features = weight.shape
        self.register_buffer("kept", kept)
        self.register_buffer("indices", indices)
        self.register_buffer("bias", None if bias is None else bias.detach())

    def forward(self, x: Tensor) -> Tensor:
        is_narrow = self.kept.itemsize == 1 and x.is_floating_point()
        if x.shape[-1] != self.in_features or x.dtype not in _DTYPES or not (x.dtype is self.kept.dtype or is_narrow):
            raise Error(f"a sparse layer takes {self.in_features} of {self.kept.dtype}, not {x.shape[-1]} of {x.dtype}")
        rows = functional.pad(x.reshape(-1, self.in_features), (0, -self.in_features % _BYTE_DEPTH))
        result: Tensor = sparse.SPARSE_MATMUL(rows, self.kept.T, self.indices.T).view(*x.shape[:-1], self.out_features)
        return result if self.bias is None else result + self.bias


def mark_sparse[M: nn.Module](model: M, names: Collection[str] | None = None) -> M:
    """Replaces the model's linear layers of these names, or all of them, by `SparseLinear`s. Returns the model.

    It changes nothing unless every one of them has the pattern.
    """
    layers = {
        name: each for name, each in model.named_modules(remove_duplicate=False) if name and type(each) is nn.Linear
    }
    chosen = list(layers if names is None else [names] if isinstance(names, str) else names)
    if not chosen or (unknown := [name for name in chosen if name not in layers]):
        which = f" named {unknown[0]}" if chosen else ""
        raise Error(f"the model has no nn.Linear{which} within it. For a single layer, use togsim.SparseLinear")
    new = {name: SparseLinear(layers[name].weight, layers[name].bias, name=f"{name}.weight") for name in chosen}
    for name, layer in new.items():
        model.set_submodule(name, layer)
    return model
