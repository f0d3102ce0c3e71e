"""Trains an MLP whose weights are split between processes, and checks its losses against one process.

torchrun --nproc-per-node=2 python/examples/tensor_parallel.py
"""

import os

import torch
from torch.distributed.device_mesh import DeviceMesh, init_device_mesh
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module

import weft.torch


def start() -> DeviceMesh:
    device = "cpu" if weft.backend == "emulator" else "cuda"
    backend = "gloo"
    if device == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]) % torch.cuda.device_count())
        if int(os.environ["LOCAL_WORLD_SIZE"]) <= torch.cuda.device_count():  # NCCL needs a GPU for each process
            backend = "nccl"
    torch.distributed.init_process_group(backend)
    return init_device_mesh(device, (torch.distributed.get_world_size(),))


def mlp(linear: type[torch.nn.Linear], width: int, device: str) -> torch.nn.Module:
    torch.manual_seed(0)  # every process starts from the same weights
    return torch.nn.Sequential(linear(width, 4 * width), torch.nn.GELU(), linear(4 * width, width)).to(device)


def losses(model: torch.nn.Module, x: torch.Tensor, steps: int) -> list[float]:
    optimiser = torch.optim.SGD(model.parameters(), lr=0.5)
    history = []
    for _ in range(steps):
        optimiser.zero_grad()
        loss = torch.nn.functional.mse_loss(model(x), x.roll(1, -1))
        loss.backward()
        optimiser.step()
        history.append(loss.item())
    return history


def train(mesh: DeviceMesh, width: int, tokens: int, steps: int) -> None:
    # Each process has some of the hidden features, so a forward pass needs one all-reduce.
    plan = {"0": ColwiseParallel(), "2": RowwiseParallel()}
    model = parallelize_module(mlp(weft.torch.Linear, width, mesh.device_type), mesh, plan, src_data_rank=None)
    x = torch.randn(2, tokens // 2, width).to(mesh.device_type)
    split = losses(model, x, steps)
    alone = losses(mlp(torch.nn.Linear, width, mesh.device_type), x, steps)
    torch.testing.assert_close(split, alone, rtol=1e-4, atol=0)
    if mesh.get_rank() == 0:
        print(f"The loss fell from {split[0]:.4f} to {split[-1]:.4f}, which matches one process.")


if __name__ == "__main__":
    train(start(), width=1024, tokens=2048, steps=10)
    torch.distributed.destroy_process_group()
