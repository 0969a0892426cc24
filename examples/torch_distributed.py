"""Trains a tiny model on all tasks of a Slurm job, and checks that their weights stay the same."""

import os
import sys

import torch
from torch import distributed


def main() -> int:
    rank, size = int(os.environ["SLURM_PROCID"]), int(os.environ["SLURM_NTASKS"])
    has_gpu = torch.cuda.is_available()
    if has_gpu:
        torch.cuda.set_device(int(os.environ["SLURM_LOCALID"]) % torch.cuda.device_count())
    elif "--cpu" not in sys.argv:
        sys.exit("PyTorch sees no GPU. Pass --cpu to test the launch alone.")
    device, backend = ("cuda", "nccl") if has_gpu else ("cpu", "gloo")
    distributed.init_process_group(backend, rank=rank, world_size=size)

    # Each task has its own data, so the weights agree only if the gradients are averaged.
    torch.manual_seed(rank)
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 1).to(device))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for _ in range(20):
        inputs = torch.randn(16, 4, device=device)
        optimizer.zero_grad()
        (model(inputs) - inputs.sum(1, keepdim=True)).square().mean().backward()
        optimizer.step()

    own = model.module.weight.detach()
    weights = [torch.empty_like(own) for _ in range(size)]
    distributed.all_gather(weights, own)
    in_step = all(torch.allclose(own, other) for other in weights)
    if rank == 0:
        print(f"backend={backend} size={size} in_step={in_step}")
    distributed.destroy_process_group()
    return 0 if in_step else 1


if __name__ == "__main__":
    sys.exit(main())
