"""Build a machine from a NetworkX graph, plan for it, and draw what holds it back.

pip install networkx && python plan_and_draw.py machine.svg
"""

import sys
from pathlib import Path

import networkx as nx

import topoplan

# A 3 x 3 torus in which one link is slow.
graph = nx.convert_node_labels_to_integers(nx.grid_2d_graph(3, 3, periodic=True))
graph.edges[0, 1]["bandwidth"] = "10GB/s"
machine = topoplan.from_networkx(graph, bandwidth="50GB/s", latency="1us")

planner = topoplan.Planner(machine, "allgather")
for size in ("9KiB", "9MiB"):
    best = planner.plan(size)
    print(best)

print(f"The limit is {best.limit_seconds * 1e6:.1f} us: {best.bottleneck_reason}")
print(topoplan.verify(machine, best.schedule()))
Path(sys.argv[1]).write_text(topoplan.to_svg(machine, bottleneck=best.bottleneck), encoding="utf-8")
