"""Times Weft's convolutions beside cuDNN's, through PyTorch, on the layers of bench/conv.csv."""

import argparse
import csv
import statistics
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import torch
from python_speed import ROTATION_BYTES, in_turns
from torch import Tensor

import weft

KINDS = ("fprop", "dgrad", "wgrad")
CALLS = 8

Side = Callable[[int], Tensor]


def replay_of(side: Side, copies: int) -> Callable[[], object]:
    graph = torch.cuda.CUDAGraph()
    results: list[Tensor] = []  # held, so that each call writes memory of its own
    with torch.cuda.graph(graph):
        for turn in range(max(CALLS, copies)):
            results = [*results[1 - copies :], side(turn % copies)]
    return graph.replay


def sides_of(n: int, k: int, words: dict[str, int]) -> tuple[int, list[tuple[Side, Side]]]:
    """The copies of the operands, and for each kind Weft's call and cuDNN's. Images and filters are square."""
    c, h, r = words["c"], words["h"], words["r"]
    stride, padding, dilation = words.get("stride_h", 1), words.get("pad_h", 0), words.get("dilation_h", 1)
    p = (h + 2 * padding - (r - 1) * dilation - 1) // stride + 1
    shapes = (n, h, h, c), (k, r, r, c), (n, p, p, k)
    copies = min(64, max(2, -(-ROTATION_BYTES // sum(2 * torch.Size(shape).numel() for shape in shapes))))
    x, w, y = (torch.empty(copies, *shape, dtype=torch.bfloat16, device="cuda").uniform_(-1, 1) for shape in shapes)
    geometry = {"stride": stride, "padding": padding, "dilation": dilation}

    def first(tensor: Tensor) -> Tensor:
        return tensor.movedim(-1, 1)

    def gradient(i: int, which: int) -> Tensor:
        pairs = [[stride] * 2, [padding] * 2, [dilation] * 2]
        mask = [which == 0, which == 1, False]
        operands = first(y[i]), first(x[i]), first(w[i])
        result: Tensor = torch.ops.aten.convolution_backward(*operands, None, *pairs, False, [0, 0], 1, mask)[which]
        return result

    return copies, [
        (
            lambda i: first(weft.conv(x[i], w[i], stride=stride, padding=padding, dilation=dilation)),
            lambda i: torch.conv2d(first(x[i]), first(w[i]), None, stride, padding, dilation),
        ),
        (lambda i: first(weft.conv_backward_data(y[i], w[i], h, **geometry)), lambda i: gradient(i, 0)),
        (lambda i: first(weft.conv_backward_weights(x[i], y[i], r, **geometry)), lambda i: gradient(i, 1)),
    ]


def race(sides: tuple[Side, Side], copies: int) -> tuple[float, float]:
    ours, theirs = (side(0).float() for side in sides)
    error = float((ours - theirs).norm() / theirs.norm())
    assert error < 2**-6, f"the results differ by {error}"
    our_time, their_time = in_turns([replay_of(side, copies) for side in sides], rounds=11)
    return our_time / max(CALLS, copies), their_time / max(CALLS, copies)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suites", nargs="*", help="of the file; all, if left out")
    parser.add_argument("--engines", type=int, default=10, help="that the search in cuDNN times; 0 for all")
    arguments = parser.parse_args()
    torch.manual_seed(1)
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.benchmark_limit = arguments.engines
    print(f"{torch.cuda.get_device_name()}, cuDNN {torch.backends.cudnn.version()}; Weft us, cuDNN us, speed-up")
    with Path(__file__).with_suffix(".csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["suite"] in (arguments.suites or [row["suite"]])]
    ratios = defaultdict(list)
    for row in rows:
        words = {name: int(value) for name, value in (word.split("=") for word in row["variant"].split())}
        copies, pairs = sides_of(int(row["n"]), int(row["k"]), words)
        line = f"{row['suite']:9} n={row['n']:3} k={row['k']:4} {row['variant']:38}"
        for kind, sides in zip(KINDS, pairs, strict=True):
            ours, theirs = race(sides, copies)
            ratios[row["suite"], kind].append(theirs / ours)
            line += f" | {kind} {ours:6.1f} {theirs:6.1f} {theirs / ours:.2f}x"
        print(line, flush=True)
    for (suite, kind), each in ratios.items():
        print(f"{suite} {kind}: mean {statistics.geometric_mean(each):.2f}x, worst {min(each):.2f}x")


if __name__ == "__main__":
    main()
