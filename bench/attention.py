#!/usr/bin/env python3
"""Times the attention example beside cuDNN and FlashAttention-2, both through PyTorch. Needs an sm_90 GPU.

    bench/attention.py [LIBRARY]

LIBRARY is bench/attention.cu as a shared library; without it, nvcc builds one.
"""

import ctypes
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

Attention = Callable[[torch.Tensor, torch.Tensor, torch.Tensor, bool], torch.Tensor]

# batch, heads, tokens, d
SHAPES = [(4, 16, 4096, 128), (4, 16, 4096, 64), (16, 16, 1000, 128), (1, 24, 10000, 128)]
COPIES = 2
CALLS_IN_GRAPH = 6
ROUNDS = 15


def build(folder: Path) -> Path:
    here = Path(__file__).resolve().parent
    library = folder / "attention.so"
    flags = ["-std=c++20", "-O3", "-gencode", "arch=compute_90a,code=sm_90a", "-shared", "-Xcompiler=-fPIC"]
    subprocess.run(["nvcc", *flags, f"-I{here.parent / 'include'}", here / "attention.cu", "-o", library], check=True)
    return library


def weft_attention(library: Path) -> Attention:
    function = ctypes.CDLL(str(library.resolve())).attention
    function.argtypes = [*[ctypes.c_void_p] * 4, *[ctypes.c_int] * 4, ctypes.c_bool, ctypes.c_void_p]

    def attend(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, causal: bool) -> torch.Tensor:
        o = torch.empty_like(q)
        stream = torch.cuda.current_stream().cuda_stream
        if function(*(x.data_ptr() for x in (q, k, v, o)), *q.shape, causal, stream) != 0:
            raise RuntimeError("Weft's attention refused the call")
        return o

    return attend


def torch_attention(backend: SDPBackend) -> Attention:
    def attend(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, causal: bool) -> torch.Tensor:
        with sdpa_kernel(backend):
            return scaled_dot_product_attention(q, k, v, is_causal=causal)

    return attend


def median_seconds(sides: dict[str, Attention], inputs: torch.Tensor, causal: bool) -> dict[str, float]:
    """Replays a graph of each side in turn, since a GPU that is limited by power favours whoever runs first."""
    graphs = {name: torch.cuda.CUDAGraph() for name in sides}
    for name, attend in sides.items():
        with torch.cuda.graph(graphs[name]):
            for call in range(CALLS_IN_GRAPH):
                q, k, v = inputs[call % COPIES]
                attend(q, k, v, causal)
    times: dict[str, list[float]] = {name: [] for name in sides}
    names = list(sides)
    for turn in range(ROUNDS):
        for name in names if turn % 2 == 0 else reversed(names):
            start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
            start.record()
            graphs[name].replay()
            stop.record()
            stop.synchronize()
            times[name].append(1e-3 * start.elapsed_time(stop) / CALLS_IN_GRAPH)
    return {name: statistics.median(values) for name, values in times.items()}


def check(sides: dict[str, Attention], inputs: torch.Tensor, causal: bool) -> None:
    """On the last head, no side may err by more than twice what cuDNN does, against fp32."""
    q, k, v = inputs[0]
    exact = torch_attention(SDPBackend.MATH)(q[-1:, -1:].float(), k[-1:, -1:].float(), v[-1:, -1:].float(), causal)
    errors = {name: float((attend(q, k, v, causal)[-1:, -1:] - exact).norm()) for name, attend in sides.items()}
    if not all(error <= 2 * errors["cuDNN"] for error in errors.values()):
        raise SystemExit(f"a result is wrong: the errors are {errors}")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        weft = weft_attention(Path(sys.argv[1]) if len(sys.argv) > 1 else build(Path(folder)))
    sides = {
        "Weft": weft,
        "cuDNN": torch_attention(SDPBackend.CUDNN_ATTENTION),
        "FlashAttention-2": torch_attention(SDPBackend.FLASH_ATTENTION),
    }
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, cuDNN {torch.backends.cudnn.version()}")
    for batch, heads, tokens, d in SHAPES:
        inputs = torch.empty(COPIES, 3, batch, heads, tokens, d, device="cuda", dtype=torch.bfloat16).uniform_(-1, 1)
        for causal in (False, True):
            check(sides, inputs, causal)
            seconds = median_seconds(sides, inputs, causal)
            teraflop = (2e-12 if causal else 4e-12) * batch * heads * tokens * tokens * d
            figures = (
                f"{name} {teraflop / time:.0f}" + ("" if name == "Weft" else f" ({time / seconds['Weft']:.2f}x)")
                for name, time in seconds.items()
            )
            print(f"{batch} x {heads} x {tokens} x {d}{', causal' * causal}: TFLOP/s of {', '.join(figures)}")


if __name__ == "__main__":
    main()
