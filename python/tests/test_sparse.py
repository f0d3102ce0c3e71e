import pytest

import weft

torch = pytest.importorskip("torch")


@pytest.fixture
def pruned(numbers, device):
    def make(m, k, dtype=torch.float16):
        keep = torch.rand(m, (k + 3) // 4, 4, device=device).argsort(-1) < 2
        return numbers(m, k, dtype=dtype) * keep.flatten(1)[:, :k]

    return make


def product(a, b):
    return a.cpu().double() @ b.cpu().double()


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.int8])
def test_multiplies_on_either_side(numbers, pruned, dtype):
    w = pruned(40, 70, dtype)
    sparse = weft.compress(w)
    assert sparse.format[:2] == (40, 70)
    x = numbers(2, 3, 70, dtype=dtype)
    assert torch.equal(weft.matmul(x, sparse.T).cpu().double(), product(x, w.T))
    assert torch.equal(weft.matmul(sparse, x.mT).cpu().double(), product(w, x.mT))
    assert torch.equal(weft.matmul(sparse, x[0, 0]).cpu().double(), product(w, x[0, 0]))


def test_takes_a_bias_or_a_c(numbers, pruned):
    w, x, bias, c = pruned(24, 64), numbers(5, 64), numbers(24), numbers(24, 5)
    sparse = weft.compress(w)
    assert torch.equal(weft.matmul(x, sparse.T, bias=bias), product(x, w.T).to(bias) + bias)
    assert torch.equal(weft.matmul(sparse, x.T, c=c, alpha=2, beta=-1), 2 * product(w, x.T).to(c) - c)


def test_is_saved_and_loaded(pruned, tmp_path):
    w = pruned(67, 30)
    torch.save(weft.compress(w.T.contiguous().T).data, tmp_path / "w.pt")
    data = torch.load(tmp_path / "w.pt")
    assert torch.equal(weft.SparseMatrix(data).decompress(), w)
    assert torch.equal(weft.SparseMatrix(data).T.decompress(), w.T)
    with pytest.raises(weft.Error, match="cut short"):
        weft.SparseMatrix(data[:-8])
    with pytest.raises(weft.Error, match="not packed weights"):
        weft.QuantisedWeights(data)


def test_refusals(pruned):
    w = pruned(8, 8)
    sparse = weft.compress(w)
    for a, b in [(w, sparse), (sparse.T, w), (sparse, sparse.T)]:
        with pytest.raises(TypeError, match="sparse"):
            weft.matmul(a, b)
    with pytest.raises(weft.Error, match="no activation"):
        weft.matmul(sparse, w, activation="relu")
    with pytest.raises(weft.Error, match="f16, bf16 or s8"):
        weft.compress(w.float())
    w[5, 4:] = 1
    with pytest.raises(weft.Error, match=r"not 2:4 sparse: A\(5, 6\)"):
        weft.compress(w)
