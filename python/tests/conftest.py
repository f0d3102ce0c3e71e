"""The products run on the GPU or, if weft-gemm was built for the emulator, on tensors in host memory."""

import pytest

import weft


@pytest.fixture
def device():
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    if weft.backend == "emulator":
        return "cpu"
    if weft.backend is None or not torch.cuda.is_available():
        pytest.skip("needs a GPU, or a build for the emulator")
    return "cuda"


@pytest.fixture
def gpu(device):
    if device != "cuda":
        pytest.skip("needs a GPU")


@pytest.fixture
def numbers(device):
    """Makes tensors of small integers, whose products are exact in every type."""
    import torch

    def make(*shape, dtype=torch.float16):
        x = torch.randint(0 if dtype == torch.uint8 else -2, 3, shape, device=device)
        return (x + 1j * torch.randint_like(x, -2, 3) if dtype.is_complex else x).to(dtype)

    return make
