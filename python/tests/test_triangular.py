import pytest
import torch

import weft


def assert_equal(result, expected):
    torch.testing.assert_close(result, expected, rtol=0, atol=0, check_dtype=False)


def half(x, upper):
    return x.triu() if upper else x.tril()


def hidden(x, upper):
    """The other triangle is NaN."""
    return x.where(half(torch.ones_like(x, dtype=torch.bool), upper), torch.nan)


@pytest.mark.parametrize("upper", [False, True])
def test_rank_updates(numbers, upper):
    a, b = numbers(2, 20, 9, dtype=torch.complex64), numbers(9, 20, dtype=torch.complex64).mT
    assert_equal(weft.syrk(a, upper=upper), half(a @ a.mT, upper))
    assert_equal(weft.herk(a.mH, upper=upper, alpha=2), half(2 * a.mH @ a, upper))
    assert_equal(weft.syr2k(a, b, upper=upper), half(a @ b.mT + b @ a.mT, upper))
    assert_equal(weft.her2k(b, a, upper=upper, alpha=1j), half(1j * b @ a.mH - 1j * a @ b.mH, upper))


def test_out_keeps_its_other_triangle(numbers):
    a, out = numbers(20, 9), numbers(20, 40, dtype=torch.float32)[:, ::2]
    expected = out + (a.float() @ a.float().T + out).tril()
    assert weft.syrk(a, out=out, beta=2) is out
    assert_equal(out, expected)


@pytest.mark.parametrize("upper", [False, True])
def test_square_factors(numbers, upper):
    a, b, c = (numbers(20, n, dtype=torch.complex128) for n in (20, 7, 7))
    assert_equal(weft.symm(hidden(a + a.mT, upper), b, upper=upper, c=c), (a + a.mT) @ b + c)
    assert_equal(weft.hemm(hidden(a + a.mH, upper), b.mH, upper=upper, right=True), b.mH @ (a + a.mH))
    expected = half(a, upper).fill_diagonal_(1) @ b
    weft.trmm(hidden(a, upper), b, upper=upper, unit=True, out=b)
    assert_equal(b, expected)


def test_refusals(numbers):
    with pytest.raises(weft.Error, match="trmm: A is 4 x 5"):
        weft.trmm(numbers(4, 5), numbers(5, 3))
    with pytest.raises(weft.Error, match=r"a has shape \(4,\)"):
        weft.syrk(numbers(4))
    with pytest.raises(TypeError, match="b is None"):
        weft.symm(numbers(4, 4), None)
