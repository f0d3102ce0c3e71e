import pytest
import torch
from torch.nn import functional

import weft


def channels_first(x):
    return x.cpu().double().movedim(-1, 1)


def reference(x, w, **geometry):
    convolve = functional.conv2d if x.ndim == 4 else functional.conv3d
    return convolve(channels_first(x), channels_first(w), **geometry).movedim(1, -1)


def assert_equal(result, expected):
    torch.testing.assert_close(result.cpu().double(), expected.cpu().double(), rtol=0, atol=0)


@pytest.mark.parametrize(
    ("x_shape", "w_shape", "geometry"),
    [
        ((2, 7, 6, 8), (16, 3, 3, 8), {"padding": 1}),
        ((1, 9, 11, 3), (5, 2, 4, 3), {"stride": (2, 3), "padding": [0, 2], "dilation": (2, 1)}),
        ((2, 4, 5, 3, 1), (1, 2, 3, 1, 1), {"stride": 2, "padding": (1, 0, 0)}),
    ],
)
def test_forward_and_gradients(numbers, x_shape, w_shape, geometry):
    x, w = numbers(*x_shape), numbers(*w_shape)
    leaves = [each.cpu().double().requires_grad_() for each in (x, w)]
    expected = reference(*leaves, **geometry)
    dy = numbers(*expected.shape)
    expected.backward(dy.cpu().double())
    assert_equal(weft.conv(x, w, **geometry), expected.detach())
    assert_equal(weft.conv_backward_data(dy, w, x.shape[1:-1], **geometry), leaves[0].grad)
    dw = torch.ones(w_shape, device=x.device)
    assert weft.conv_backward_weights(x, dy, w.shape[1:-1], out=dw, beta=1, **geometry) is dw
    assert_equal(dw, leaves[1].grad + 1)


def test_fusion_and_integers(numbers):
    x, w, bias, skip = numbers(2, 5, 5, 8), numbers(6, 3, 3, 8), numbers(6), numbers(2, 3, 3, 6)
    result = weft.conv(x, w, bias=bias, residual=skip, activation="relu")
    assert_equal(result, (reference(x, w) + bias.cpu() + skip.cpu()).relu())
    result = weft.conv(x.to(torch.int8), w.to(torch.int8))
    assert result.dtype == torch.int32
    assert_equal(result, reference(x, w))


def test_any_strides(numbers):
    w = numbers(8, 8, 2, 2).movedim(1, -1)
    for x in (numbers(2, 8, 4, 4).movedim(1, -1), numbers(2, 4, 4, 24)[..., 8:16], numbers(2, 4, 7, 8)[:, :, :4]):
        for out in (numbers(2, 3, 3, 16)[..., 8:], numbers(2, 8, 3, 3).movedim(1, -1)):
            assert_equal(weft.conv(x, w, out=out), reference(x, w))
    assert weft.conv(numbers(0, 4, 4, 8), w).shape == (0, 3, 3, 8)


def test_errors_name_the_argument(numbers):
    x, w = numbers(1, 4, 4, 8), numbers(8, 3, 3, 8)
    for message, call in {
        "stride.w = 0": lambda: weft.conv(x, w, stride=0),
        "dilation.w = 2": lambda: weft.conv(x, w, dilation=2),
        "padding has 3 numbers": lambda: weft.conv(x, w, padding=(1, 1, 1)),
        r"w has shape \(8, 3, 3, 4\)": lambda: weft.conv(x, w[..., :4]),
        "x has shape .* 4 dimensions": lambda: weft.conv(x[0], w),
        "bias has shape": lambda: weft.conv(x, w, bias=numbers(3)),
        r"dy has shape .* needs \(1, 3, 3, 8\)": lambda: weft.conv_backward_data(x, w, 5),
        "x f32": lambda: weft.conv(x.float(), w.float()),
    }.items():
        with pytest.raises(weft.Error, match=message):
            call()
    with pytest.raises(TypeError, match="padding is 'same'"):
        weft.conv(x, w, padding="same")
