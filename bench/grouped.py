"""Times weft.grouped_matmul beside PyTorch's grouped call, on the first three cases of bench/grouped.csv."""

import csv
import statistics
from collections.abc import Callable
from pathlib import Path

import torch
from python_speed import in_turns
from torch import Tensor

import weft

COPIES = 2
CALLS = 4


def graph_of(call: Callable[[int], object]) -> torch.cuda.CUDAGraph:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for turn in range(CALLS):
            call(turn % COPIES)
    return graph


def random(*shape: int) -> Tensor:
    return torch.empty(COPIES, *shape, dtype=torch.bfloat16, device="cuda").uniform_(-1, 1)


def race(groups: int, m: int, n: int, k: int) -> float:
    a, b = random(m, k), random(groups, n, k).mT
    ends = torch.randint(groups, (m,)).bincount(minlength=groups).cumsum(0).int().cuda()
    sides: list[Callable[[int], object]] = [
        lambda i: weft.grouped_matmul(a[i], b[i], ends),
        lambda i: torch._grouped_mm(a[i], b[i], ends),
    ]
    torch.testing.assert_close(sides[0](0), sides[1](0))
    ours, theirs = (time / CALLS for time in in_turns([graph_of(side).replay for side in sides], rounds=21))
    print(f"{groups} groups, {m} x {n} x {k}: Weft {ours:.0f} us, PyTorch {theirs:.0f} us, {theirs / ours:.2f}x")
    return theirs / ours


def main() -> None:
    torch.manual_seed(1)
    print(torch.cuda.get_device_name())
    with Path(__file__).with_suffix(".csv").open() as file:
        cases = [row for row in csv.DictReader(file) if row["suite"] == "grouped"]
    ratios = [race(int(row["variant"].removeprefix("groups=")), *(int(row[side]) for side in "mnk")) for row in cases]
    print(f"mean: {statistics.geometric_mean(ratios):.2f}x")


if __name__ == "__main__":
    main()
