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


def split(x, placement):
    return distribute_tensor(x.clone(), mesh, [placement], src_data_rank=None)


def check(part, whole):
    """Shards are compared where they are, because Gloo cannot gather a DTensor that is on a GPU."""
    if part.placements[0].is_partial():
        part = part.redistribute(placements=[WHOLE])
    torch.testing.assert_close(part.to_local() + 0, split(whole, part.placements[0]).to_local(), rtol=0, atol=0)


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
    parts = [split(x, how).requires_grad_() for x, how in zip(inputs, placements, strict=True)]
    theirs = inputs[0].requires_grad_() @ inputs[1].requires_grad_() + inputs[2].requires_grad_()
    grad = torch.randint_like(theirs, -2, 3)
    with CommDebugMode() as traffic:
        ours = weft.torch.matmul(*parts)
        grads = torch.autograd.grad(ours, parts, split(grad, WHOLE if expected.is_partial() else expected))
    assert (ours.placements, traffic.get_total_counts()) == ((expected,), 0), (placements, ours.placements)
    for part, whole in zip([ours, *grads], [theirs, *torch.autograd.grad(theirs, inputs, grad)], strict=True):
        check(part.detach(), whole.detach())

tensor_parallel.train(mesh, width=16, tokens=8, steps=3)
torch.distributed.destroy_process_group()
