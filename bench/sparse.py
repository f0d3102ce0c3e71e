"""Times a 2:4 sparse product in turns with cuSPARSELt and the dense one, on the bf16 rows of bench/sparse.csv."""

import copy
import csv
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from python_speed import captured, copies_of, in_turns

import weft

ROTATED_BYTES = 256 << 20


def best_of_cusparselt(a: list[torch.Tensor], b: list[torch.Tensor], by_columns: bool) -> dict[str, Any]:
    """Its own search sometimes misses by 15%, so that choice is timed in turns with every algorithm."""
    found, split_k, mode, count = torch._C._cusparselt.mm_search(a[0], b[0], None, None, None, by_columns)  # type: ignore[attr-defined]
    candidates = [{"alg_id": found, "split_k": split_k, "split_k_mode": mode}] + [{"alg_id": i} for i in range(count)]
    candidates = [{"transpose_result": by_columns, **each} for each in candidates]

    def multiply(settings: dict[str, Any], i: int) -> torch.Tensor:
        return torch._cslt_sparse_mm(a[i], b[i], **settings)

    graphs = [captured(partial(multiply, each), len(a), torch.cuda.Stream()) for each in candidates]
    times = in_turns(graphs, rounds=3)
    return candidates[times.index(min(times))]


def race(row: dict[str, str]) -> None:
    m, n, k = (int(row[side]) for side in "mnk")
    copies = max(2, -(-ROTATED_BYTES // (m * k + 2 * n * k)))
    dense, b = copies_of(row["A"], 1, m, k, copies), copies_of(row["B"], 1, k, n, copies)
    d = copies_of(row["C"], 1, m, n, 1)[0]
    pruned = dense[0] * (torch.rand(m, k // 4, 4, device="cuda").argsort(-1) < 2).flatten(1)
    first = weft.compress(pruned)
    ours = [copy.copy(first) for _ in range(copies)]
    for each in ours:
        each.data = first.data.clone()
    theirs = [torch._cslt_compress(pruned) for _ in range(copies)]
    by_columns = row["C"].endswith("column")
    tuned = best_of_cusparselt(theirs, b, by_columns)
    sides: list[Callable[[int], torch.Tensor]] = [
        lambda i: weft.matmul(ours[i % copies], b[i % copies], out=d),
        lambda i: torch._cslt_sparse_mm(theirs[i % copies], b[i % copies], **tuned),
        lambda i: weft.matmul(dense[i % copies], b[i % copies], out=d),
    ]
    expected = pruned.float() @ b[0].float()
    for result in (sides[0](0), sides[1](0).mT if by_columns else sides[1](0)):
        torch.testing.assert_close(result.float(), expected, rtol=2**-7, atol=2**-7 * k**0.5 / 8)
    calls = max(copies, 8)
    graphs = [captured(side, calls, torch.cuda.Stream()) for side in sides]
    # In pairs, since each side inherits the clock that the one before it left.
    sparse, peer = (time / calls for time in in_turns(graphs[:2], rounds=21))
    beside_dense, full = in_turns(graphs[::2], rounds=21)
    print(
        f"{m} x {n} x {k}, B {row['B']}, D {row['C']}: Weft {sparse:.1f} us, {2e-6 * m * n * k / sparse:.0f} TFLOP/s;",
        f"cuSPARSELt ({tuned['alg_id']}) {peer:.1f} us, {peer / sparse:.2f}x; dense {full / beside_dense:.2f}x",
    )


def main() -> None:
    torch.manual_seed(1)
    print(torch.cuda.get_device_name())
    with Path(__file__).with_suffix(".csv").open() as file:
        for row in csv.DictReader(file):
            if row["suite"] == "bf16":
                race(row)


if __name__ == "__main__":
    main()
