"""The ways in which DTensor may split weft::matmul along one dimension of a device mesh."""

from typing import Any

import torch
from torch.distributed.tensor import Partial, Placement, Replicate, Shard
from torch.distributed.tensor.experimental import register_sharding


@register_sharding(torch.ops.weft.matmul.default)  # type: ignore[untyped-decorator]
def _splits(a: Any, b: Any, bias: Any, precision: str) -> list[tuple[list[Placement], list[Placement | None]]]:
    rank = max(a.ndim, b.ndim)
    whole = Replicate()

    def of_batch(x: Any, dimension: int) -> Placement:
        own = dimension - rank + x.ndim
        return Shard(own) if own >= 0 and x.shape[own] > 1 else whole

    # result, a, b, bias
    splits: list[tuple[Placement, Placement, Placement, Placement]] = [
        (whole, whole, whole, whole),
        (Shard(rank - 2), Shard(a.ndim - 2), whole, whole),
        (Shard(rank - 1), whole, Shard(b.ndim - 1), Shard(0)),
        (Partial(), Shard(a.ndim - 1), Shard(b.ndim - 2), Partial()),
        (Partial(), Partial(), whole, Partial()),
        (Partial(), whole, Partial(), Partial()),
    ]
    for dimension in range(rank - 2):
        of_a, of_b = of_batch(a, dimension), of_batch(b, dimension)
        if whole != of_a or whole != of_b:
            splits.append((Shard(dimension), of_a, of_b, whole))
    return [([result], [of_a, of_b, None if bias is None else of_bias, None]) for result, of_a, of_b, of_bias in splits]
