"""Any placement in PyTorch, exactly: each process takes its task's number as its rank, and the mesh is the plain one.

torchrun --nproc-per-node 4 torch_renumber.py topo.txt
"""

import os
import sys

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import init_device_mesh

import topoplan

process = int(os.environ["RANK"])
placement = topoplan.place(topoplan.load(sys.argv[1], gpu="A100", pcie_generation=4), parallel="tp=2,dp=2")
dist.init_process_group("gloo", rank=placement.ranks.tolist().index(process), world_size=4)
mesh = init_device_mesh("cpu", (2, 2), mesh_dim_names=("dp", "tp"))

group = [torch.tensor(0), torch.tensor(0)]
dist.all_gather(group, torch.tensor(process), mesh.get_group("tp"))
sys.stdout.write(f"rank {process} is in the tensor-parallel group {sorted(map(int, group))}\n")
dist.destroy_process_group()
