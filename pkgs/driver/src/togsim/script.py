"""A call in a mode without values, as plain data that can be timed any number of times."""

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from attrs import field, frozen

from togsim.residents import Places
from togsim_frontend.program import Program


@frozen(eq=False)
class Script:
    """The programs that a call runs, in order, each with its arguments, some of which may be `Earlier` results.

    `host_ops` and `reused` are for the report, and `places` has the names of the model's tensors.
    """

    calls: Sequence[tuple[Program, Sequence[Any]]]
    host_ops: tuple[str, ...] = ()
    reused: tuple[str, ...] = ()
    places: Places = field(factory=dict)


@frozen
class Earlier:
    """A view of the `number`th tensor that the calls so far have returned. The offset counts bytes from that one's."""

    number: int
    dtype: torch.dtype
    sizes: tuple[int, ...]
    strides: tuple[int, ...]
    offset_bytes: int


class Results:
    """The meta tensors that successive calls return. Passing one on keeps its memory, and so its address."""

    def __init__(self) -> None:
        self._tensors: list[torch.Tensor] = []
        self._numbers: dict[torch.UntypedStorage, int] = {}

    def add(self, outputs: list[Any]) -> list[Any]:
        for tensor in outputs:
            if isinstance(tensor, torch.Tensor):
                self._numbers.setdefault(tensor.untyped_storage(), len(self._tensors))
                self._tensors.append(tensor)
        return outputs

    def refer(self, arguments: Iterable[Any]) -> list[Any]:
        """The arguments, with each that is a view of a result as an `Earlier`."""

        def refer(x: Any) -> Any:
            number = self._numbers.get(x.untyped_storage()) if isinstance(x, torch.Tensor) else None
            if number is None:
                return x
            return Earlier(number, x.dtype, tuple(x.shape), x.stride(), _start(x) - _start(self._tensors[number]))

        return [refer(value) for value in arguments]

    def resolve(self, arguments: Iterable[Any]) -> list[Any]:
        def resolve(view: Earlier) -> torch.Tensor:
            result = self._tensors[view.number]
            offset = (_start(result) + view.offset_bytes) // view.dtype.itemsize
            return result.new_empty(0, dtype=view.dtype).set_(
                result.untyped_storage(), offset, view.sizes, view.strides
            )

        return [resolve(value) if isinstance(value, Earlier) else value for value in arguments]


def _start(tensor: torch.Tensor) -> int:
    return int(tensor.storage_offset()) * tensor.element_size()
