"""For torchrun, with two processes: each rule of sharding, and then the example."""

import sys
from pathlib import Path

import torch
from torch.distributed.tensor import Partial, Replicate, Shard, distribute_tensor
from torch.distributed.tensor.debug import CommDebugMode

import weft.torch

sys.path.append(str(Path(__file__).parents[1] / "examples"))
import tensor_parallel

mesh = tensor_parallel.start()
torch.manual_seed(0)
WHOLE = Replicate()

for of_b, placements, expected in [
    ((6, 8), (WHOLE, WHOLE, WHOLE), WHOLE),
    ((6, 8), (Shard(0), WHOLE, WHOLE), Shard(0)),
    ((6, 8), (Shard(1), WHOLE, WHOLE), Shard(1)),
    ((6, 7), (WHOLE, Shard(1), Shard(0)), Shard(2)),
    ((6, 8), (Shard(2), Shard(0), WHOLE), Partial()),
    ((2, 6, 8), (Shard(0), Shard(0), WHOLE), Shard(0)),
    ((1, 6, 8), (Shard(0), WHOLE, WHOLE), Shard(0)),
]:
    inputs = [torch.randint(-2, 3, shape).float().to(mesh.device_type) for shape in ((2, 4, 6), of_b, of_b[-1:])]
    parts = [distribute_tensor(x, mesh, [how], src_data_rank=None) for x, how in zip(inputs, placements, strict=True)]
    for x in inputs + parts:
        x.requires_grad_()
    with CommDebugMode() as traffic:
        result = weft.torch.matmul(*parts)
    assert (result.placements, traffic.get_total_counts()) == ((expected,), 0), (placements, result.placements)
    ours, theirs = result.full_tensor(), inputs[0] @ inputs[1] + inputs[2]
    (ours.square().sum() + theirs.square().sum()).backward()
    torch.testing.assert_close([ours, *(x.grad.full_tensor() for x in parts)], [theirs, *(x.grad for x in inputs)])

tensor_parallel.train(mesh, width=16, tokens=8, steps=3)
torch.distributed.destroy_process_group()
