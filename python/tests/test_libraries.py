"""Arrays of libraries other than PyTorch, and streams."""

import threading

import numpy as np
import pytest
import torch

import weft

A = np.arange(2 * 12 * 20, dtype=np.float32).reshape(2, 12, 20) % 5
B = np.arange(20 * 16, dtype=np.float32).reshape(20, 16) % 3


@pytest.fixture
def xp(device):
    return np if device == "cpu" else pytest.importorskip("cupy")


def test_numpy_or_cupy(xp):
    a, b = xp.asarray(A), xp.asarray(B)
    result = weft.matmul(a, b, bias=b[0])
    assert isinstance(result, xp.ndarray)
    assert result.tolist() == (A @ B + B[0]).tolist()


def test_negative_strides(xp):
    a, b, out = xp.asarray(A), xp.asarray(B), xp.zeros((2, 12, 16), xp.float32)
    weft.matmul(a[::-1], b[::-1], out=out[:, ::-1])
    assert out[:, ::-1].tolist() == (A[::-1] @ B[::-1]).tolist()


def test_a_type_that_the_library_lacks(xp):
    a, b = (weft.View(xp.asarray((x.view(np.uint32) >> 16).astype(np.uint16)), "bf16") for x in (A, B))
    assert weft.matmul(a, b, dtype=xp.float32).tolist() == (A @ B).tolist()


def test_libraries_mix(xp, device):
    result = weft.matmul(torch.tensor(A, device=device), xp.asarray(B))
    assert isinstance(result, torch.Tensor)
    assert result.tolist() == (A @ B).tolist()
    assert weft.matmul(xp.asarray(A), torch.tensor(B, device=device)).tolist() == (A @ B).tolist()


def test_an_unknown_library_needs_only_dlpack(xp):
    class Bare:
        def __init__(self, array):
            self.array = array

        def __dlpack__(self, **options):
            return self.array.__dlpack__(**options)

        def __dlpack_device__(self):
            return self.array.__dlpack_device__()

    a, b, out = Bare(xp.asarray(A)), Bare(xp.asarray(B)), xp.zeros((2, 12, 16), xp.float32)
    weft.matmul(a, b, out=Bare(out))
    assert out.tolist() == (A @ B).tolist()
    with pytest.raises(TypeError, match="cannot make a Bare of dtype float32: pass out"):
        weft.matmul(a, b)


@pytest.mark.skipif(weft.backend != "emulator", reason="only NumPy has read-only arrays")
def test_a_read_only_out_is_refused():
    with pytest.raises(weft.Error, match="out is read-only"):
        weft.matmul(A, B, out=np.broadcast_to(A @ B, (2, 12, 16)))


@pytest.mark.usefixtures("gpu")
def test_jax(monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jnp = pytest.importorskip("jax.numpy")
    a, b = jnp.asarray(A, jnp.bfloat16), jnp.asarray(B, jnp.bfloat16)
    first, second = weft.matmul(a, b), weft.matmul(a, b, alpha=2)
    assert (type(first), first.dtype) == (type(a), jnp.bfloat16)
    assert (first + second).tolist() == (3 * jnp.asarray(A @ B, jnp.bfloat16)).tolist()
    with pytest.raises(weft.Error, match="out is a JAX array"):
        weft.matmul(a, b, out=first)


@pytest.mark.usefixtures("gpu")
def test_the_current_stream_of_pytorch():
    a = torch.zeros(64, 64, device="cuda")
    weft.matmul(a, a).add_(1).sum()  # loading a kernel would wait for every stream
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(10**8)
        result = weft.matmul(a.add_(1), a)
        assert not torch.cuda.current_stream().query()
        assert result.sum() == 64**3


@pytest.mark.usefixtures("gpu")
def test_the_current_stream_of_cupy(xp):
    a, out = xp.ones((64, 64), xp.float32), xp.zeros((64, 64), xp.float32)
    xp.cuda.Device().synchronize()
    with xp.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        weft.matmul(a, a, out=out, precision="strict")
        graph = stream.end_capture()
        assert out.get().max() == 0
        graph.launch()
        assert out.get().min() == 64


@pytest.mark.usefixtures("gpu")
def test_a_host_array_among_cuda_arrays():
    with pytest.raises(weft.Error, match="b is on the CPU"):
        weft.matmul(torch.tensor(A, device="cuda"), B)


def test_threads(device):
    a, b = torch.tensor(A, device=device), torch.tensor(B, device=device)
    results = {}
    threads = [threading.Thread(target=lambda i=i: results.update({i: weft.matmul(a, b, alpha=i)})) for i in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert [results[i].tolist() for i in range(4)] == [(i * A @ B).tolist() for i in range(4)]
