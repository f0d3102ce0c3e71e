import numpy as np
import pytest
import torch
from torch.nn import functional

import weft


def wide(x):
    return x.cpu().to(torch.complex128 if x.is_complex() else torch.float64)


def assert_equal(result, expected):
    torch.testing.assert_close(wide(result), wide(expected), rtol=0, atol=0)


def product(a, b):
    return wide(a) @ wide(b)


@pytest.mark.parametrize(
    ("of_a", "of_b", "asked", "expected"),
    [
        (torch.float16, torch.float16, None, torch.float16),
        (torch.float16, torch.float16, torch.float32, torch.float32),
        (torch.bfloat16, torch.bfloat16, None, torch.bfloat16),
        (torch.bfloat16, torch.bfloat16, "f32", torch.float32),
        (torch.float32, torch.float32, None, torch.float32),
        (torch.float64, torch.float64, None, torch.float64),
        (torch.complex64, torch.complex64, None, torch.complex64),
        (torch.complex128, torch.complex128, None, torch.complex128),
        (torch.float8_e4m3fn, torch.float8_e5m2, None, torch.bfloat16),
        (torch.float8_e4m3fn, torch.float8_e4m3fn, np.float16, torch.float16),
        (torch.int8, torch.uint8, None, torch.int32),
        (torch.int8, torch.int8, torch.int8, torch.int8),
    ],
)
def test_types(numbers, of_a, of_b, asked, expected):
    a, b = numbers(40, 27, dtype=of_a), numbers(27, 50, dtype=of_b)
    result = weft.matmul(a, b, dtype=asked)
    assert (result.dtype, result.device) == (expected, a.device)
    assert_equal(result, product(a, b))


def test_precision(device):
    a, b = torch.full((128, 64), 1 + 2**-15, device=device), torch.eye(64, 128, device=device)
    for precision in ("standard", "strict", "fast"):
        assert weft.matmul(a, b, precision=precision)[0, 0] == 1 + 2**-15
    assert abs(weft.matmul(weft.View(a, "tf32"), weft.View(b, "tf32"))[0, 0] - 1) <= 2**-15


def test_four_bit_views(numbers):
    a, b = numbers(20, 64, dtype=torch.int8), numbers(64, 24, dtype=torch.int8)

    def packed(x):
        return (x[:, ::2] & 15) | (x[:, 1::2] << 4)

    views = weft.View(packed(a), "s4"), weft.View(packed(b.T.contiguous()).T, "s4", axis=0)
    assert_equal(weft.matmul(*views), product(a, b))
    out = weft.View(numbers(20, 12, dtype=torch.int8), "s4")
    assert weft.matmul(*views, out=out) is out
    assert_equal(out.array, packed(product(a, b).clamp(-8, 7).to(torch.int8)))
    with pytest.raises(weft.Error, match="must have stride 1"):
        weft.matmul(weft.View(packed(a), "s4", axis=0), views[1])


@pytest.mark.parametrize(
    ("of_a", "of_b"),
    [
        ((9,), (9,)),
        ((9,), (3, 9, 5)),
        ((2, 7, 9), (9,)),
        ((2, 3, 7, 9), (9, 5)),
        ((4, 1, 9), (9, 5)),
        ((7, 9), (3, 9, 5)),
        ((2, 3, 7, 9), (2, 3, 9, 5)),
        ((2, 1, 7, 9), (3, 9, 5)),
        ((3, 1, 2, 7, 9), (2, 1, 9, 5)),
        ((0, 9), (9, 5)),
        ((7, 0), (0, 5)),
        ((0, 2, 7, 9), (2, 9, 5)),
        ((1, 1), (1, 1)),
    ],
)
def test_shapes_broadcast(numbers, of_a, of_b):
    a, b = numbers(*of_a), numbers(*of_b)
    assert_equal(weft.matmul(a, b), product(a, b))


IN_PLACE = {
    "transposed": lambda make: make(2, 8, 8).mT,
    "padded, at an odd address": lambda make: make(2, 9, 11)[:, 1:, 2:10],
    "interleaved batch": lambda make: make(8, 2, 8).transpose(0, 1),
}
COPIED = {
    "no unit stride": lambda make: make(2, 16, 16)[:, ::2, ::2],
    "batch innermost": lambda make: make(8, 8, 2).permute(2, 0, 1),
}
READ_ONLY = {
    "repeated matrix": lambda make: make(8, 8).expand(2, 8, 8),
    "repeated row": lambda make: make(8).expand(2, 8, 8),
    "repeated number": lambda make: make(1).expand(2, 8, 8),
    "overlapping rows": lambda make: make(2, 15).unfold(1, 8, 1),
}


@pytest.mark.parametrize("kind", IN_PLACE | COPIED | READ_ONLY)
def test_strides_of_inputs(numbers, kind):
    a, b, c = ((IN_PLACE | COPIED | READ_ONLY)[kind](numbers) for _ in range(3))
    assert_equal(weft.matmul(a, b, c=c), product(a, b) + wide(c))
    assert_equal(weft.matmul(a, b[0]), product(a, b[0]))


@pytest.mark.parametrize("kind", IN_PLACE | COPIED)
def test_strides_of_out(numbers, kind):
    a, b, out = numbers(2, 8, 5), numbers(5, 8), (IN_PLACE | COPIED)[kind](numbers)
    expected = 2 * product(a, b) - wide(out)
    assert weft.matmul(a, b, out=out, alpha=2, beta=-1) is out
    assert_equal(out, expected)


@pytest.mark.parametrize("kind", IN_PLACE)
def test_nothing_is_copied(numbers, kind):
    calls = set()

    class Watch(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, arguments=(), options=None):
            calls.add(function.__name__)
            return function(*arguments, **options or {})

    a, b, out = (IN_PLACE[kind](numbers) for _ in range(3))
    strided = COPIED["no unit stride"](numbers)
    with Watch():
        weft.matmul(a, b, out=out)
        assert "__setitem__" not in calls
        weft.matmul(a, strided, out=out)
        assert "__setitem__" in calls


def test_random_views(numbers):
    random = np.random.default_rng(1)

    def view(*shape):
        order = random.permutation(len(shape))
        x = numbers(*(shape[i] + random.integers(2) for i in order)).permute(*np.argsort(order))
        return x[tuple(slice(extent) for extent in shape)]

    for _ in range(150):
        batch, (m, n, k) = random.integers(1, 4, random.integers(4)), random.integers(1, 5, 3)
        a, b = (view(*np.where(random.random(len(batch)) < 0.3, 1, batch), *side) for side in ((m, k), (k, n)))
        expected = product(a, b)
        c, out = view(*(extent if random.random() < 0.7 else 1 for extent in expected.shape)), view(*expected.shape)
        assert_equal(weft.matmul(a, b, c=c, out=out), expected + wide(c))


def test_lazy_conjugates_and_negations(numbers):
    a, b, c = (numbers(6, 6, dtype=torch.complex64) for _ in range(3))
    assert_equal(weft.matmul(a.mH, b.conj(), c=c.conj(), alpha=1j), 1j * product(a.mH, b.conj()) + wide(c.conj()))
    negated = a.conj().imag[0]
    assert_equal(weft.matmul(negated, b.real), product(negated, b.real))


def test_scalars_on_the_device(numbers, device):
    a, b, c = numbers(8, 8), numbers(8, 8), numbers(8, 8)
    alpha, beta = torch.tensor(2.0, device=device), torch.tensor([3.0], device=device)
    assert_equal(weft.matmul(a, b, alpha=alpha, beta=beta, c=c), 2 * product(a, b) + 3 * wide(c))


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32])
@pytest.mark.parametrize("shape", [(24,), (10, 1), (3, 1, 24), (3, 10, 1), ()])
def test_bias(numbers, dtype, shape):
    a, b, bias = numbers(3, 10, 16, dtype=dtype), numbers(16, 24, dtype=dtype), numbers(*shape, dtype=dtype)
    assert_equal(weft.matmul(a, b, bias=bias), product(a, b) + wide(bias))


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("relu", functional.relu),
        ("gelu", functional.gelu),
        ("gelu_tanh", lambda x: functional.gelu(x, approximate="tanh")),
        ("silu", functional.silu),
    ],
)
@pytest.mark.parametrize("gated", [False, True])
def test_fusions(numbers, name, function, gated):
    a, b, bias, residual = numbers(2, 10, 16), numbers(16, 24), numbers(24), numbers(2, 10, 12 if gated else 24)
    x = product(a, b) / 8 + wide(bias)
    expected = (function(x[..., ::2]) * x[..., 1::2] if gated else function(x)) + wide(residual)
    result = weft.matmul(a, b, alpha=1 / 8, bias=bias, activation=name, gated=gated, residual=residual)
    torch.testing.assert_close(wide(result), expected, rtol=2e-3, atol=2e-3)


@pytest.mark.parametrize(("of_a", "of_b"), [((), ()), ((20,), (256,)), ((20, 2), (2, 2))])
def test_fp8_scales(numbers, of_a, of_b):
    a, b = numbers(20, 256, dtype=torch.float8_e4m3fn), numbers(256, 256, dtype=torch.float8_e4m3fn).T
    scale_a, scale_b = 2 ** numbers(*of_a, dtype=torch.float32), 2 ** numbers(*of_b, dtype=torch.float32)

    def spread(scale, rows, columns):
        return wide(scale).repeat_interleave(rows // scale.shape[0], 0).repeat_interleave(columns // scale.shape[1], 1)

    full_a = spread(scale_a.reshape(*of_a, 1, 1).flatten(1) if of_a else scale_a.reshape(1, 1), 20, 256)
    full_b = spread(torch.atleast_2d(scale_b), 256, 256)
    result = weft.matmul(a, b, scale_a=scale_a, scale_b=scale_b, dtype=torch.float32)
    assert_equal(result, (wide(a) * full_a) @ (wide(b) * full_b))


def test_ragged_groups(numbers, device):
    ends = torch.tensor([5, 5, 40], dtype=torch.int32, device=device)
    parts = [slice(0, 5), slice(5, 5), slice(5, 40)]
    x, weights, grad = numbers(40, 16), numbers(3, 24, 16).mT, numbers(40, 24)
    expected = torch.cat([product(x[part], weights[i]) for i, part in enumerate(parts)])
    assert_equal(weft.grouped_matmul(x, weights, ends), expected)
    assert_equal(weft.grouped_matmul(x.T, grad, ends), torch.stack([product(x[part].T, grad[part]) for part in parts]))
    with pytest.raises(TypeError, match="ends has dtype"):
        weft.grouped_matmul(x, weights, ends.long())


def test_lists_of_products(numbers):
    sizes = [(5, 8, 16), (33, 24, 8), (4, 1, 7)]
    a, b, c = ([numbers(size[i], size[j]) for size in sizes] for i, j in ((0, 2), (2, 1), (0, 1)))
    for i, result in enumerate(weft.grouped_matmul(a, b, c=c)):
        assert_equal(result, product(a[i], b[i]) + wide(c[i]))
    with pytest.raises(weft.Error, match="a has 3 matrices, but b has 2"):
        weft.grouped_matmul(a, b[:2])


@pytest.mark.parametrize(("bits", "dtype", "zero_points"), [(4, torch.float16, False), (8, torch.bfloat16, True)])
def test_quantised_weights(numbers, device, bits, dtype, zero_points):
    weight = torch.randn(40, 128, dtype=dtype, device=device)
    packed = weft.quantise(weight.T, bits=bits, group_size=64, zero_points=zero_points)
    assert packed.format[:4] == (128, 40, bits, 64)
    assert (packed.dequantise() - weight.T).abs().max() <= 1.5 * weight.abs().max() / 2 ** (bits - 1)
    a = numbers(2, 3, 128, dtype=dtype)
    result = weft.matmul(a, weft.QuantisedWeights(packed.data.clone()), dtype=torch.float32)
    torch.testing.assert_close(wide(result), product(a, packed.dequantise()), rtol=0, atol=1e-4)


def test_weights_quantised_elsewhere(numbers, device):
    values, zeros = (torch.randint(16, (rows, 24), dtype=torch.uint8, device=device) for rows in (64, 2))
    scales = 2 ** numbers(2, 24, dtype=torch.float32)
    packed = weft.pack_weights(values, scales, zeros, group_size=32)
    expected = (wide(values) - wide(zeros).repeat_interleave(32, 0)) * wide(scales).repeat_interleave(32, 0)
    a, bias = numbers(3, 64), numbers(24)
    assert_equal(weft.matmul(a, packed, bias=bias), (product(a, expected) + wide(bias)).half())
    packed.data[200] ^= 1
    with pytest.raises(weft.Error, match=r"checksum|damaged"):
        weft.QuantisedWeights(packed.data)


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda x: weft.matmul(x, x.long()), TypeError, "b has dtype torch.int64"),
        (lambda x: weft.matmul(x, x.float()), weft.Error, "^gemm: .*f16.*f32"),
        (lambda x: weft.matmul(x, x, dtype=torch.bool), TypeError, "no dtype bool"),
        (lambda x: weft.matmul(x, x, out=x.clone(), dtype="f32"), TypeError, "out has dtype f16"),
        (lambda x: weft.matmul([[1.0]], x), TypeError, "a is a list"),
        (lambda x: weft.matmul(x, None), TypeError, "b is None"),
        (lambda x: weft.matmul(x, x[:3]), weft.Error, r"\(4, 4\) and b has shape \(3, 4\)"),
        (lambda x: weft.matmul(x[0, 0], x), weft.Error, r"a has shape \(\)"),
        (lambda x: weft.matmul(x.expand(2, 4, 4), x.expand(3, 4, 4)), weft.Error, "batch dimensions"),
        (lambda x: weft.matmul(x, x, out=x[:2].clone()), weft.Error, r"out has shape \(2, 4\)"),
        (lambda x: weft.matmul(x, x, out=x), weft.Error, "overlaps A"),
        (lambda x: weft.matmul(x, x, out=x[0].clone().expand(4, 4)), weft.Error, "share memory"),
        (lambda x: weft.matmul(x, x, c=x[:3]), weft.Error, r"c has shape \(3, 4\)"),
        (lambda x: weft.matmul(x, x, beta=1), weft.Error, "no c or out"),
        (lambda x: weft.matmul(x, x, alpha="2"), TypeError, "alpha is '2'"),
        (lambda x: weft.matmul(x, x, alpha=x.float()), weft.Error, "alpha has shape"),
        (lambda x: weft.matmul(x, x, bias=x), weft.Error, "rows or columns"),
        (lambda x: weft.matmul(x, x, c=x, activation="relu"), weft.Error, "use residual"),
        (lambda x: weft.matmul(x, x, activation="tanh"), weft.Error, "activation is 'tanh', but must be one of"),
        (lambda x: weft.matmul(x, x[:, :3], gated=True), weft.Error, "3 columns"),
        (lambda x: weft.matmul(x, x, precision="high"), weft.Error, "precision is 'high'"),
        (lambda x: weft.matmul(x, x, kernel="none such"), weft.Error, "none such"),
        (lambda x: weft.matmul(x.requires_grad_(), x), weft.Error, "a requires a gradient"),
    ],
)
def test_refusals_name_the_cause(numbers, call, kind, words):
    with pytest.raises(kind, match=words):
        call(numbers(4, 4))


def test_out_may_not_overlap_a_later_batch(numbers):
    x = numbers(3, 3, 4, 4)
    with pytest.raises(weft.Error, match="out overlaps a"):
        weft.matmul(x[:2, :2], numbers(2, 2, 4, 4), out=x[1:, :2])


def test_autograd_sees_that_out_was_written(numbers):
    weight, out = numbers(4, 4).requires_grad_(), numbers(4, 4)
    loss = (weight * out).sum()
    weft.matmul(numbers(4, 4), numbers(4, 4), out=out)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.skipif(weft.backend != "cuda", reason="is about a build for GPUs")
@pytest.mark.parametrize("x", [np.ones((4, 4), np.float32), torch.ones(4, 4)], ids=["numpy", "torch"])
def test_host_arrays_are_refused(x):
    with pytest.raises(weft.Error, match="a is on the CPU"):
        weft.matmul(x, x)
