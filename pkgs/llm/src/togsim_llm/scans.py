"""The recurrences of Mamba and of linear attention, in the blocked forms that serving kernels use.

Tensors are sequences x tokens x .... Each function takes the state before the tokens, or None at a sequence's start,
and returns its outputs and the state after them.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional

# The tokens of a block of the delta rule: as many as a systolic array has rows, on most chips.
_DELTA_BLOCK = 128
# The tokens of an elementwise recurrence that one kernel takes in turn.
_UNROLLED = 8


def _blocks(x: Tensor, size: int) -> Tensor:
    """Sequences x blocks x size x ..., with zeros after the last token."""
    padded = functional.pad(x, (0, 0) * (x.ndim - 2) + (0, -x.shape[1] % size)) if x.shape[1] % size else x
    return padded.reshape(len(x), -1, size, *x.shape[2:])


def _decays(logs: Tensor) -> Tensor:
    """From running sums of log decays, the decay from each position to each that is not earlier, and otherwise 0."""
    places = torch.arange(logs.shape[-1])
    return torch.where(places[:, None] >= places, logs[..., :, None] - logs[..., None, :], -math.inf).exp()


def convolution(state: Tensor | None, x: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
    """Causal and depthwise. Its state is the last inputs, one fewer than the filter has positions."""
    tokens, width = x.shape[1], weight.shape[1]
    inputs = functional.pad(x, (0, 0, width - 1, 0)) if state is None else torch.cat([state, x], 1)
    terms = [inputs[:, place : place + tokens].float() * weight[:, place] for place in range(width)]
    return sum(terms[1:], terms[0]), inputs[:, tokens:]


def mamba(state: Tensor | None, x: Tensor, dt: Tensor, b: Tensor, c: Tensor, a: Tensor) -> tuple[Tensor, Tensor]:
    """Mamba's selective scan. The state is sequences x features x channels, and each element has its own decay."""
    first = dt.new_zeros(len(x), *a.T.shape) if state is None else state.float()
    logs, inputs = dt[:, :, None] * a.T, (dt * x)[:, :, None] * b[..., None]
    states = _recurrence(first, logs, inputs)
    return (states * c[..., None]).sum(2), states[:, -1]


def _recurrence(first: Tensor, logs: Tensor, inputs: Tensor) -> Tensor:
    """Every state of `h = exp(log) * h + input`. The blocks run side by side, from starts that follow the same rule."""
    tokens = inputs.shape[1]
    logs, inputs = (_blocks(x, min(tokens, _UNROLLED)) for x in (logs, inputs))

    def within_blocks(state: Tensor) -> list[Tensor]:
        states = []
        for log, added in zip(logs.unbind(2), inputs.unbind(2), strict=True):
            state = log.exp() * state + added
            states.append(state)
        return states

    starts = first[:, None]
    if tokens > _UNROLLED:
        ends = _recurrence(first, logs.sum(2), within_blocks(torch.zeros_like(starts))[-1])
        starts = torch.cat([starts, ends[:, :-1]], 1)
    return torch.stack(within_blocks(starts), 2).flatten(1, 2)[:, :tokens]


def mamba2(
    state: Tensor | None, x: Tensor, dt: Tensor, b: Tensor, c: Tensor, a: Tensor, block: int
) -> tuple[Tensor, Tensor]:
    """Mamba-2's scan, as matmuls. The state is sequences x heads x channels x features, with one decay a head."""
    count, tokens, heads, channels = x.shape
    groups, features = b.shape[2:]
    if tokens == 1 and state is not None:
        b, c = (each[:, 0].repeat_interleave(heads // groups, 1)[:, :, None] for each in (b, c))
        state = state * (dt * a).exp()[:, 0, :, None, None] + (dt[..., None] * x)[:, 0, :, :, None] * b
        return (state * c).sum(-1)[:, None], state
    # From here on: sequences x blocks x heads or groups x tokens x ...
    x, dt, b, c = (_blocks(each, min(tokens, block)).transpose(2, 3) for each in (x, dt, b, c))
    logs = (dt * a[:, None]).cumsum(-1)
    scores = (c @ b.mT).repeat_interleave(heads // groups, 2) * _decays(logs) * dt[..., None, :]
    within = scores.to(x.dtype) @ x
    fading = (x * ((logs[..., -1:] - logs).exp() * dt)[..., None]).to(x.dtype)
    added = (fading.mT.reshape(*b.shape[:3], -1, b.shape[3]) @ b).view(count, -1, heads, channels * features)
    ends = logs[..., -1].cumsum(1).mT
    states = (_decays(ends).to(x.dtype) @ added.transpose(1, 2)).transpose(1, 2).float()
    first = torch.zeros_like(states[:, :1]) if state is None else state.view(count, 1, heads, -1).float()
    states = states + ends.mT.exp()[..., None] * first
    starts = torch.cat([first.to(x.dtype), states[:, :-1].to(x.dtype)], 1).view(*b.shape[:3], -1, features)
    before = (c @ starts.mT).view(*c.shape[:4], -1, channels).transpose(3, 4).flatten(2, 3)
    outputs = within + before * logs.exp()[..., None]
    return outputs.transpose(2, 3).flatten(1, 2)[:, :tokens], states[:, -1].view(count, heads, channels, features)


def delta_rule(
    state: Tensor | None, query: Tensor, key: Tensor, value: Tensor, log: Tensor, beta: Tensor
) -> tuple[Tensor, Tensor]:
    """The gated delta rule. The state is sequences x heads x keys' features x values' features."""
    count, tokens, heads, width = key.shape
    state = log.new_zeros(count, heads, width, value.shape[-1]) if state is None else state.float()
    if tokens == 1:
        query, key, decay = query[:, 0, :, :, None], key[:, 0, :, :, None], log.exp()[:, 0, :, None]
        # Both sums are over the old state, so that they share one pass over it.
        recalled, answer = ((state * each).sum(2) * decay for each in (key, query))
        change = (value[:, 0] - recalled) * beta[:, 0, :, None]
        answer = answer + change * (query.float() * key).sum(2)
        return answer[:, None], state * decay[..., None] + key * change[:, :, None]
    dtype, size = value.dtype, min(tokens, _DELTA_BLOCK)
    query, key, value, log, beta = (_blocks(x, size).transpose(2, 3) for x in (query, key, value, log, beta))
    logs, beta = log.cumsum(-1), beta[..., None, :]
    decays, from_start = _decays(logs), logs.exp()[..., None]
    # The changes are kept without their factor beta, so that it scales only columns.
    inverse = _inverse((key @ key.mT * beta * decays).to(dtype))
    written, erased = inverse @ value, (inverse * from_start.mT).to(dtype) @ key
    fading = (key.mT * ((logs[..., -1:] - logs).exp()[..., None, :] * beta)).to(dtype)
    starts, changes = [], []
    for block in range(key.shape[1]):
        starts.append(state.to(dtype))
        changes.append(written[:, block] - erased[:, block] @ starts[-1])
        state = state * from_start[:, block, :, -1:] + fading[:, block] @ changes[-1]
    within = (query @ key.mT * beta * decays).to(dtype) @ torch.stack(changes, 1)
    outputs = within + query @ torch.stack(starts, 1) * from_start
    return outputs.transpose(2, 3).flatten(1, 2)[:, :tokens], state


def _inverse(matrix: Tensor) -> Tensor:
    """Of the identity plus what lies below the diagonal. Each round doubles the size of the blocks that are done."""
    columns = torch.arange(matrix.shape[-1])
    rows, size = columns[:, None], 2

    def between_blocks(size: int) -> Tensor:
        return torch.where((rows // size == columns // size + 1) & (columns // size % 2 == 0), matrix, 0)

    inverse = (rows == columns).to(matrix.dtype) - between_blocks(1)
    while size < len(columns):
        inverse, size = inverse - inverse @ between_blocks(size) @ inverse, 2 * size
    return inverse
