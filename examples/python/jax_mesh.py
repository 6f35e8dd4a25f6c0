"""A placement as a JAX mesh. Four CPU devices stand in for the GPUs of topo.txt, whose NVLinks join 0-2 and 1-3.

python jax_mesh.py topo.txt
"""

import sys

import jax
import numpy as np
from jax.sharding import Mesh, PartitionSpec

import topoplan

jax.config.update("jax_num_cpu_devices", 4)

placement = topoplan.place(topoplan.load(sys.argv[1], gpu="A100", pcie_generation=4), parallel="tp=2,dp=2")
ranks = placement.rank_array("dp", "tp", ascending=False)
mesh = Mesh(np.array(jax.devices("cpu"))[ranks], ("dp", "tp"))

# Each device starts with its own number, and gathers those of its tensor-parallel group.
gather = jax.shard_map(
    lambda mine: jax.lax.all_gather(mine, "tp", axis=1, tiled=True),
    mesh=mesh,
    in_specs=PartitionSpec("dp", "tp"),
    out_specs=PartitionSpec("dp", "tp"),
)
for shard in gather(ranks).addressable_shards:
    print(f"rank {shard.device.id} is in the tensor-parallel group {sorted(shard.data[0].tolist())}")
