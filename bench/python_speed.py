"""Measures the figures of docs/python.md.

python bench/python_speed.py --profiler build/bin/weft-profiler
"""

import argparse
import csv
import math
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

import weft
import weft.torch

ROTATION_BYTES = 256 << 20
SUITES = "dense,decode,medium,unaligned,batched,e4m3,s8,tf32,f32,f64,complex"
DTYPES = {
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "tf32": torch.float32,
    "f64": torch.float64,
    "cf32": torch.complex64,
    "cf64": torch.complex128,
    "e4m3": torch.float8_e4m3fn,
    "e5m2": torch.float8_e5m2,
    "s8": torch.int8,
    "s32": torch.int32,
}
Work = Callable[[], object]


def in_turns(sides: Sequence[Work], rounds: int, before: Work = lambda: None) -> list[float]:
    """The median microseconds of each side on the GPU. They alternate, because the chip is power-limited."""
    events = []
    for work in list(sides) * (rounds + 1):
        before()
        start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        start.record()
        work()
        stop.record()
        events.append((start, stop))
    torch.cuda.synchronize()
    times = [1e3 * start.elapsed_time(stop) for start, stop in events[len(sides) :]]
    return [statistics.median(times[i :: len(sides)]) for i in range(len(sides))]


def copies_of(spelling: str, batch: int, rows: int, columns: int, count: int) -> list[Tensor]:
    """Random operands as the profiler lays them out: each starts on 256 bytes."""
    name, order = spelling.split(":")
    dtype, size = DTYPES[name], batch * rows * columns
    shape = count, -(-size // 256) * 256
    if dtype in (torch.int8, torch.int32):
        flat = torch.randint(-128, 128, shape, dtype=dtype, device="cuda")
    else:
        drawn = torch.float16 if dtype.itemsize == 1 else dtype
        flat = torch.empty(shape, dtype=drawn, device="cuda").uniform_(-1, 1).to(dtype)
    matrices = flat[:, :size].unflatten(1, (batch, rows, columns) if order == "row" else (batch, columns, rows))
    return list((matrices if order == "row" else matrices.mT).squeeze(1))


def captured(call: Callable[[int], object], calls: int, stream: torch.cuda.Stream) -> Work:
    graph = torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        call(0)
        graph.capture_begin()
        for turn in range(calls):
            call(turn)
        graph.capture_end()
    torch.cuda.current_stream().wait_stream(stream)
    return graph.replay


def replayed_microseconds(row: dict[str, str], milliseconds: float, stream: torch.cuda.Stream) -> float:
    """Of weft.matmul on a row of the profiler's output, by the profiler's method, in turns with PyTorch's cuBLAS."""
    m, n, k, batch = (int(row[name]) for name in ("m", "n", "k", "batch_count"))
    sides = {"A": (m, k), "B": (k, n), "C": (m, n)}
    size = sum(batch * math.prod(shape) * DTYPES[row[name].split(":")[0]].itemsize for name, shape in sides.items())
    count = min(max(math.ceil(ROTATION_BYTES / size), 2), 1024)
    a, b, d = (copies_of(row[name], batch, *shape, count) for name, shape in sides.items())
    tf32 = torch.backends.cuda.matmul.allow_tf32 = row["A"].startswith("tf32")
    precision: Any = "tf32" if tf32 else row.get("precision") or "standard"

    def ours(turn: int) -> None:
        weft.matmul(a[turn % count], b[turn % count], out=d[turn % count], precision=precision)

    def theirs(turn: int) -> None:
        left, right, out = a[turn % count], b[turn % count], d[turn % count]
        if left.dtype == torch.int8 and m <= 16:  # which PyTorch refuses
            ours(turn)
        elif left.dtype == torch.int8:
            torch._int_mm(left, right, out=out)
        elif left.dtype.itemsize == 1:
            torch._scaled_mm(left, right, one, one, out_dtype=out.dtype, out=out)
        else:
            torch.matmul(left, right, out=out)

    one, filler = torch.ones((), device="cuda"), torch.zeros(ROTATION_BYTES // 4, device="cuda")
    rotations = [1e3 * float(row["Runtime"]) * count * factor for factor in (1, float(row["Speedup"]))]
    slice_time = min(max(*rotations, 2000), 8000)
    calls = [count * min(max(round(slice_time / rotation), 1), 1024 // count) for rotation in rotations]
    graphs = [captured(ours, calls[0], stream), captured(theirs, calls[1], stream)]
    rounds = max(5, round(2e3 * milliseconds / sum(n * t / count for n, t in zip(calls, rotations, strict=True))))
    evict: Work = filler.sum if count * size < ROTATION_BYTES else lambda: None
    result = in_turns(graphs, rounds, evict)[0] / calls[0]
    torch.backends.cuda.matmul.allow_tf32 = False
    return result


def suites(profiler: str, names: str, milliseconds: float) -> None:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "suites.csv")
        flags = [f"--workloads={Path(__file__).with_name('workloads.csv')}", f"--suites={names}", f"--output={output}"]
        subprocess.run([profiler, *flags, f"--profiling-duration={milliseconds}"], check=True, stdout=subprocess.PIPE)
        rows = [row for row in csv.DictReader(output.read_text().splitlines()) if row["Provider"] == "weft"]
    stream = torch.cuda.Stream()
    for suite in names.split(","):
        speedups = []
        for row in (row for row in rows if row["suite"] == suite):
            baseline = 1e3 * float(row["Runtime"]) * float(row["Speedup"])
            speedups.append((float(row["Speedup"]), baseline / replayed_microseconds(row, milliseconds, stream)))
        torch.cuda.empty_cache()
        cpp, python = map(statistics.geometric_mean, zip(*speedups, strict=True))
        print(f"{suite:10} over cuBLAS: C++ {cpp:.3f}x, Python {python:.3f}x ({100 * (python / cpp - 1):+.1f}%)")


def host_time() -> None:
    a, b, out = (torch.randn(16, 16, device="cuda", dtype=torch.bfloat16) for _ in range(3))
    calls: dict[str, Work] = {
        "torch.matmul": partial(torch.matmul, a, b),
        "weft.matmul": partial(weft.matmul, a, b),
        "torch.matmul, out=": partial(torch.matmul, a, b, out=out),
        "weft.matmul, out=": partial(weft.matmul, a, b, out=out),
        "weft.torch.matmul": partial(weft.torch.matmul, a, b),
    }
    times = defaultdict(list)
    for _ in range(15):
        for name, call in calls.items():
            torch.cuda.synchronize()
            start = time.perf_counter()
            for _ in range(500):  # too few to fill the GPU's queue
                call()
            times[name].append((time.perf_counter() - start) / 500)
    for name, each in times.items():
        print(f"16x16x16, {name:20} {1e6 * statistics.median(each):.1f} us of host time")


def compare(title: str, steps: Sequence[Work], rounds: int) -> None:
    theirs, ours = in_turns(steps, rounds)
    print(f"{title}: PyTorch {theirs / 1e3:.2f} ms, Weft {ours / 1e3:.2f} ms, {theirs / ours:.2f}x")


def output_layer() -> None:
    options: dict[str, Any] = {"device": "cuda", "dtype": torch.bfloat16}
    x, grad = torch.randn(4096, 768, requires_grad=True, **options), torch.randn(4096, 50257, **options)

    def step(layer: torch.nn.Module) -> tuple[Tensor, ...]:
        logits = layer(x)
        return logits, *torch.autograd.grad(logits, [x, *layer.parameters()], grad)

    for bias in (False, True):
        layers = [linear(768, 50257, bias, **options) for linear in (torch.nn.Linear, weft.torch.Linear)]
        layers[1].load_state_dict(layers[0].state_dict())
        for theirs, ours in zip(*map(step, layers), strict=True):
            assert (ours.float() - theirs.float()).norm() < 2**-7 * theirs.float().norm()
        title = f"GPT-2 output layer {'with' if bias else 'without'} a bias, forward and backward"
        compare(title, [partial(step, layer) for layer in layers], rounds=15)


def mlp_training(width: int = 4096, batch: int = 4096) -> None:
    x, target = torch.randn(2, batch, width, device="cuda")

    def trainer(linear: type[torch.nn.Linear], history: list[Tensor]) -> Work:
        torch.manual_seed(0)
        layers = [part for _ in range(3) for part in (linear(width, width, device="cuda"), torch.nn.GELU())]
        model = torch.nn.Sequential(*layers[:-1])
        optimiser = torch.optim.Adam(model.parameters(), lr=2e-4)

        def step() -> None:
            optimiser.zero_grad()
            loss = torch.nn.functional.mse_loss(model(x), target)
            loss.backward()
            optimiser.step()
            history.append(loss.detach())

        return step

    theirs: list[Tensor] = []
    ours: list[Tensor] = []
    steps = [trainer(torch.nn.Linear, theirs), trainer(weft.torch.Linear, ours)]
    compare(f"fp32 MLP, 3 layers of {width}, batch {batch}, a step of Adam", steps, rounds=29)
    apart = (torch.stack(ours) / torch.stack(theirs) - 1).abs().max()
    print(f"  in {len(ours)} steps the loss goes from {ours[0]:.4f} to {ours[-1]:.4f}, within {apart:.1e} of PyTorch's")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--profiler", help="weft-profiler, for the C++ side of the suites; without it, no suites")
    parser.add_argument("--suites", default=SUITES)
    parser.add_argument("--milliseconds", type=float, default=40, help="GPU time for each side of each problem")
    arguments = parser.parse_args()
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, Weft {weft.__version__}")
    host_time()
    output_layer()
    mlp_training()
    if arguments.profiler:
        suites(arguments.profiler, arguments.suites, arguments.milliseconds)


if __name__ == "__main__":
    main()
