"""The one comparison of two tensors, for the command, `--check kernels`, the fuzzer and conformance."""

from collections.abc import Mapping

import torch
from attrs import frozen
from torch import Tensor

# A magnitude this many times the lower quartile, which is ten deviations of normal data, is an outlier or a mask.
_OUTLIER = 30
# Terms that cancel leave an error in proportion to themselves. They may be this many times the typical result.
_TERMS = 4
# An axis of fewer elements says too little about their typical magnitude.
_LEAST_SAMPLES = 8


@frozen
class Tolerance:
    """An element may be off by `relative` of itself plus `of_typical` of its neighbours, or by `absolute`."""

    relative: float = 0
    of_typical: float = 0
    absolute: float = 0


def tolerances(**shares: float) -> Mapping[torch.dtype, Tolerance]:
    """From one share for each type, by its name."""
    return {getattr(torch, name): Tolerance(share, share) for name, share in shares.items()}


@frozen(eq=False)
class Difference:
    """`wrong` marks the elements that are too far off. `largest_error` is relative, and among the others."""

    got: Tensor
    want: Tensor
    wrong: Tensor
    largest_error: float

    def __bool__(self) -> bool:
        return bool(self.wrong.any())

    @property
    def first(self) -> tuple[int, ...]:
        return tuple(map(int, torch.unravel_index(self.wrong.flatten().byte().argmax(), self.wrong.shape)))

    def __str__(self) -> str:
        return (
            f"{int(self.wrong.sum()):,} of {self.want.numel():,} elements differ; "
            f"at {list(self.first)} it is {self.got[self.first].item()}, and should be {self.want[self.first].item()}"
        )


def _typical(magnitudes: Tensor, axis: int) -> Tensor:
    """A few times the root mean square along an axis, without zeros and outliers, which `magnitudes` has as NaN."""
    counts = (~magnitudes.isnan()).sum(axis, keepdim=True)
    quartile = magnitudes.sort(axis).values.gather(axis, counts // 4)
    ordinary = torch.where(magnitudes <= _OUTLIER * quartile, magnitudes / quartile, torch.nan)
    return (_TERMS * quartile * ordinary.square().nanmean(axis, keepdim=True).sqrt()).nan_to_num(0)


def difference(got: Tensor, want: Tensor, tolerance: Tolerance) -> Difference:
    """Judges each element of two tensors of one shape. Integers, NaNs and infinities must be equal."""
    got, want = got.detach(), want.detach()
    differs = (got != want) & ~(got.isnan() & want.isnan())
    if not (want.is_floating_point() or want.is_complex()) or not differs.any():
        return Difference(got, want, differs, 0.0)
    wide = torch.complex128 if want.is_complex() else torch.float64
    errors, sizes = (got.to(wide) - want.to(wide)).abs().masked_fill(~differs, 0), want.to(wide).abs()
    sizes = sizes.nan_to_num(0, 0)
    magnitudes = sizes.masked_fill(sizes == 0, torch.nan)
    # A mask's value counts once, however much of the tensor it fills.
    distinct = sizes[sizes > 0].unique()  # type: ignore[no-untyped-call]
    typical = _typical(distinct, 0).squeeze() if distinct.numel() else sizes.new_zeros([])
    least = max(tolerance.absolute, torch.finfo(want.dtype).tiny if tolerance.relative else 0)

    def too_far(typical: Tensor) -> Tensor:
        return ~(errors <= (tolerance.relative * sizes + tolerance.of_typical * typical).clamp(min=least))

    if too_far(typical).any():
        # Rows or channels may have scales of their own. A value that fills much of the tensor is no such scale.
        values, counts = sizes.unique(return_counts=True)  # type: ignore[no-untyped-call]
        fills = values[(counts > want.numel() / _LEAST_SAMPLES) & (values > _OUTLIER * typical)]
        magnitudes = magnitudes.masked_fill(torch.isin(sizes, fills), torch.nan)
        for axis in (axis for axis, extent in enumerate(want.shape) if extent >= _LEAST_SAMPLES):
            typical = torch.maximum(typical, _typical(magnitudes, axis))
    wrong = too_far(typical)
    return Difference(got, want, wrong, float((errors / (sizes + typical)).masked_fill(wrong, 0).nan_to_num(0).max()))
