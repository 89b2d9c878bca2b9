"""Follows what eager ops do besides giving results: which older tensors they change, and where random numbers go."""

from typing import Any
from weakref import WeakSet

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from togsim_device import on_host


def _tensors(nest: Any) -> list[Tensor]:
    return [leaf for leaf in tree_leaves(nest) if isinstance(leaf, Tensor) and leaf.layout is torch.strided]


def _written(func: Any, args: Any, kwargs: dict[str, Any]) -> list[Tensor]:
    if func is torch.ops.aten.native_batch_norm.default:
        return _tensors(args[3:5])
    arguments = func._schema.arguments if hasattr(func, "_schema") else ()
    given = dict(zip((each.name for each in arguments), args, strict=False)) | kwargs
    return _tensors([given.get(each.name) for each in arguments if each.is_write])


class Effects(TorchDispatchMode):  # type: ignore[no-untyped-call]
    """`changed` has, for each storage from before that an op wrote, all of it as a tensor and a copy from before.

    Storages in `own` count as new. `gradients` has what each other leaf's `grad` was when an op first took the leaf,
    and `autocast_to` the types that autocast had ops compute in.
    """

    supports_higher_order_operators = True

    def __init__(self, own: list[Tensor]) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.changed: list[tuple[Tensor, Tensor]] = []
        self.gradients: dict[Tensor, Tensor | None] = {}
        self.autocast_to: set[torch.dtype] = set()
        self._known: WeakSet[Any] = WeakSet(tensor.untyped_storage() for tensor in _tensors(own))
        self._random: WeakSet[Any] = WeakSet()

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        return True

    def is_random(self, tensor: Tensor) -> bool:
        return any(on_host(each).untyped_storage() in self._random for each in _tensors(tensor))

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        operands, written = _tensors((args, kwargs)), _written(func, args, kwargs)
        for tensor in operands:
            if tensor.requires_grad and tensor.is_leaf and tensor.untyped_storage() not in self._known:
                self.gradients.setdefault(tensor, tensor.grad)
        # Within an op autocast is off, and only its depth shows that a block of it is open.
        if func is torch.ops.aten._to_copy.default and kwargs.get("dtype") is torch.get_autocast_dtype("cpu"):
            self.autocast_to.update([kwargs["dtype"]] if torch.autocast_increment_nesting() > 1 else [])
            torch.autocast_decrement_nesting()
        for tensor in written:
            if (storage := tensor.untyped_storage()) not in self._known:
                whole = tensor.new_empty(0).set_(storage)
                self.changed.append((whole, whole.clone()))
                self._known.add(storage)
        # Attention has this tag too, and draws nothing without dropout.
        state = torch.get_rng_state() if torch.Tag.nondeterministic_seeded in getattr(func, "tags", ()) else None
        result = func(*args, **kwargs)
        new = {each.untyped_storage() for each in _tensors(result)} - {each.untyped_storage() for each in operands}
        # `torch.tensor` makes its result unseen, and then passes it through this op.
        self._known.update([args[0].untyped_storage()] if func is torch.ops.aten.lift_fresh.default else new)
        if any(map(self.is_random, operands)) or (state is not None and not torch.equal(state, torch.get_rng_state())):
            made = (each for each in _tensors(result) if each.untyped_storage() in new)
            self._random.update(on_host(tensor).untyped_storage() for tensor in (*made, *written))
        return result
