"""Times eager PyTorch on the rows of bench/fused.csv that cuBLASLt cannot fuse, beside weft-profiler's times for them.

python bench/fused_eager.py --profiler build/bin/weft-profiler
"""

import argparse
import csv
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.functional import linear, silu

ROTATION_BYTES = 256 << 20
DTYPES = {"f16": torch.float16, "bf16": torch.bfloat16}


def swiglu(x: Tensor, weight: Tensor, _bias: Tensor, _residual: Tensor) -> Tensor:
    gate, up = linear(x, weight).chunk(2, dim=1)
    return silu(gate) * up


def swiglu_apart(x: Tensor, weight: Tensor, _bias: Tensor, _residual: Tensor) -> Tensor:
    gate, up = weight.chunk(2)
    return silu(linear(x, gate)) * linear(x, up)


def with_residual(x: Tensor, weight: Tensor, bias: Tensor, residual: Tensor) -> Tensor:
    return silu(linear(x, weight, bias)) + residual


# The fastest spelling counts.
EAGER = {"silu+gated": (swiglu, swiglu_apart), "bias+silu+residual": (with_residual,)}


def microseconds(call: Callable[..., Tensor], row: dict[str, str]) -> float:
    """The median over replays of a graph that rotates through copies of the operands."""
    m, n, k = (int(row[name]) for name in "mnk")
    dtype = DTYPES[row["A"].split(":")[0]]
    shapes = (m, k), (n, k), (n,), (m, n)
    count = max(2, ROTATION_BYTES // (2 * (m * k + n * k + 2 * m * n)) + 1)
    copies = [
        [torch.empty(shape, dtype=dtype, device="cuda").uniform_(-1, 1) for shape in shapes] for _ in range(count)
    ]
    call(*copies[0])
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = [call(*operands) for operands in copies * 4]
    times: list[float] = []
    for _ in range(15):
        start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        start.record()
        graph.replay()
        stop.record()
        stop.synchronize()
        times.append(1e3 * start.elapsed_time(stop) / len(results))
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--profiler", required=True)
    parser.add_argument("--workloads", default=Path(__file__).with_name("fused.csv"))
    arguments = parser.parse_args()
    with tempfile.NamedTemporaryFile("r", suffix=".csv") as output:
        flags = ["--operation=fused_gemm", f"--workloads={arguments.workloads}", f"--output={output.name}"]
        subprocess.run([arguments.profiler, *flags], check=True)
        rows = list(csv.DictReader(Path(output.name).read_text().splitlines()))
    for row in rows:
        if row["variant"] in EAGER and row["Operation"].startswith("fused_gemm"):
            ours = 1e3 * float(row["Runtime"])
            eager = min(microseconds(call, row) for call in EAGER[row["variant"]])
            size = "x".join(row[name] for name in "mnk")
            print(f"{size:18} {row['variant']:20} weft {ours:7.1f} us, eager {eager:7.1f} us: {eager / ours:.2f}x")


if __name__ == "__main__":
    main()
