"""A placement as a PyTorch DeviceMesh. CPU ranks stand in for the GPUs of topo.txt, whose NVLinks join 0-2 and 1-3.

torchrun --nproc-per-node 4 torch_mesh.py topo.txt
"""

import sys

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.tensor import Shard, distribute_tensor

import topoplan

dist.init_process_group("gloo")

# Every process arrives at the same placement.
placement = topoplan.place(topoplan.load(sys.argv[1], gpu="A100", pcie_generation=4), parallel="tp=2,dp=2")
mesh = DeviceMesh("cpu", placement.rank_array("dp", "tp"), mesh_dim_names=("dp", "tp"))

weights = torch.arange(16.0).reshape(4, 4)
sharded = distribute_tensor(weights, mesh, [Shard(0), Shard(1)])
torch.testing.assert_close(sharded.full_tensor(), weights)

group = dist.get_process_group_ranks(mesh.get_group("tp"))
sys.stdout.write(f"rank {dist.get_rank()} is in the tensor-parallel group {group}\n")
dist.destroy_process_group()
