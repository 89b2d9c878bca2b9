"""What the language refuses. Each message starts with the line that is marked `# here`."""

import inspect
import re

import pytest
import torch

import togsim
import togsim_tile as tl

CASES = []


def refused(message):
    def note(function):
        CASES.append(pytest.param(function, message, id=function.__name__))

    return note


@refused(r"the shapes \(16 of 40, 16 of 50\) and \(16 of 50, 16 of 40\) disagree")
def shapes(x, out):
    for m, n in tl.tiles(x.shape, 16):
        out[m, n] = x[m, n] + x[m, n].T  # here


@refused(r"the shapes \(40, 50\) and \(40, 50\) disagree: a product needs")
def factors(x, out):
    out[:] = x[:] @ x[:]  # here


@refused(r"the shapes \(16, 16\) and \(16 of 40, 16 of 50\) disagree: the first is assigned")
def whole_block_at_an_edge(x, out):
    for m, n in tl.tiles(x.shape, 16):
        out[m, n] = tl.full((16, 16), 1.0)  # here


@refused(r"covers positions 0 to 49 of axis 0 of `x`, whose shape is \(40, 50\)")
def beyond_the_tensor(x, out):
    for n in tl.tiles(50, 16):
        out[0, n] = x[n, 0]  # here


@refused(r"xor \(a \^ b\) does not take float32.*Cast with .astype\(tl.i32\)")
def dtype(x, out):
    out[:] = x[:] ^ 1  # here


@refused(r"the arrays do not multiply int32 by int32.*astype\(tl.f32\)")
def dtype_of_factors(x, out):
    out[:, :40] = tl.ops.gemv(x[:].astype(tl.i32), x[:].astype(tl.i32).T)  # here


@refused("uint8 cannot hold 300")
def number_too_large(x, out):
    out[:] = x[:].astype(tl.u8) < 300  # here


@refused("this stores to `x`, which is an input")
def store_to_an_input(x, out):
    x[0] += 1  # here


@refused("cannot rebind an outer tile")
def rebinding(x, out):
    total = tl.full(50, 0.0)
    for m in tl.tiles(40, 64):
        total = total + x[m].sum(0)  # here
    out[0] = total


@refused("cannot rebind an outer tile")
def rebinding_in_a_list(x, out):
    state = [x[0]]
    for m in tl.tiles(40, 8):
        state[0] += 1  # here
        out[m] = state[0]


@refused("a trip of a loop that has ended")
def escaping_tile(x, out):
    for m in tl.tiles(40, 8):
        last = x[m]
    out[:8] = last  # here


@refused("a span of a loop over tiles that has ended")
def escaping_span(x, out):
    spans = list(tl.tiles(40, 8))
    out[spans[0]] = 0  # here


@refused("the Python number `number` changes")
def counting_in_python(x, out):
    for number, m in enumerate(tl.tiles(40, 8)):  # here
        out[m] = x[m] * (number % 4 == 3)


@refused("differs from one trip of the loop")
def first_trip_only(x, out):
    first = True
    for m in tl.tiles(40, 8):
        out[m] = x[m] * first  # here
        first = False


@refused("cannot be left by `break`")
def leaving_a_loop(x, out):
    for m in tl.tiles(40, 8):  # here
        out[m] = x[m]
        break


@refused("Python cannot test it")
def branching_on_a_tile(x, out):
    out[:] = 1 if x[0, 0] > 0 else 2  # here


@refused("this is a Tensor; a tensor must be an argument of the kernel, and indexing it loads")
def tensor_as_an_operand(x, out):
    out[:] = x[:] + x  # here


@refused("a block must be a whole number from 1, and is 0")
def empty_block(x, out):
    for m in tl.tiles(40, 0):  # here
        out[m] = 0


def _line_marked_in(function):
    lines, first = inspect.getsourcelines(function)
    return next(number for number, line in enumerate(lines, first) if line.endswith("# here\n"))


def _call(kernel, *arguments, target="small8", **constants):
    with togsim.Simulator(target) as sim:
        sim.call(kernel, *arguments, **constants)


@pytest.mark.parametrize(("body", "message"), CASES)
def test_refusal(body, message):
    @tl.kernel
    def wrapper(x: tl.Tensor, out: tl.Out):
        body(x, out)

    out = torch.zeros(40, 50)
    with pytest.raises(togsim.Error, match=rf"^test_refusals.py:{_line_marked_in(body)}: .*{message}"):
        _call(wrapper, torch.ones(40, 50), out)
    assert not out.any()


@tl.kernel
def square(x: tl.Tensor, out: tl.Out, *, block: int = 256):
    for m, n in tl.tiles(out.shape, block):
        out[m, n] = x[m, :64].astype(tl.f16) @ x[:64, n].astype(tl.f16)  # here


def test_tiles_beyond_the_scratchpad_get_a_block_that_fits():
    x, out = torch.ones(512, 512), torch.zeros(512, 512)
    message = rf"test_refusals.py:{_line_marked_in(square)}: .* target small8 has 256 KiB .*\n.* 256x256 float32"
    with pytest.raises(togsim.Error, match=message) as refusal:
        _call(square, x, out)
    _call(square, x, out, block=int(re.search(r"With block=(\d+) they would fit", str(refusal.value))[1]))
    assert (out == 64).all()


X = torch.ones(64, 64)


@pytest.mark.parametrize(
    ("arguments", "constants", "message"),
    [
        ((square, X), {}, "missing a required argument: 'out'"),
        ((square, X, X.clone()), {"blocks": 8}, "unexpected keyword argument 'blocks'"),
        ((square, X.numpy(), X), {}, "`x` must be a torch tensor"),
        ((square, X.to(torch.complex64), X), {}, "tensor of complex64"),
        ((square, X, X.T), {}, "`x` and `out` share memory"),
        ((square, X, torch.ones(64).expand(64, 64)), {}, "`out` is expanded"),
        ((square, X, X.clone()), {"block": X}, "annotate that parameter"),
        ((torch.relu, X), {}, "put @tl.kernel on a function"),
    ],
)
def test_a_bad_call(arguments, constants, message):
    with pytest.raises(togsim.Error, match=message):
        _call(*arguments, **constants)


def test_a_kernel_is_not_called_directly():
    with pytest.raises(togsim.Error, match=r"use sim.call\(square"):
        square(X, X)
