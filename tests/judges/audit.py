#!/usr/bin/env python3
"""Audit a plan too large to replay, from its link loads and a few ranks' shares. It shares no code with the product.

    audit.py TOPOLOGY.json LOADS.csv SHARE.json RANK...

LOADS.csv comes from `plan --loads`, and SHARE.json from `plan --schedule FILE --share RANK,...` for the same ranks,
given here by id. It suits allreduce, allgather, reducescatter and alltoall, on switches that only forward. It exits 1
with the reason if the plan cannot be right. Otherwise it prints, in seconds:

    floor    a time that no schedule beats, from the borders of ranks, hosts and pods (hosts that share a switch)
    load     the busiest link's bytes over its bandwidth

The checks are necessary, not sufficient: replay.py on a small fabric of the same shape does the rest.
"""

import bisect
import csv
import json
import sys
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

from replay import RANK_KINDS, Wrong, read_links

SLACK = 0.005  # loads may be those of the ideal shares, and steps are whole bytes


def partitions(topology, links, ranks):
    """Three ways to group the nodes, each as node -> group. A switch is in a group if all that it serves is."""
    ranks = set(ranks)
    host = {node["id"]: node["host"] for node in topology["nodes"] if node["id"] in ranks}
    served = defaultdict(set)
    for a, b in links:
        if a in ranks and b not in ranks:
            served[b].add(host[a])
    parent = {name: name for name in host.values()}

    def pod(name):
        while parent[name] != name:
            parent[name] = name = parent[parent[name]]
        return name

    for hosts in served.values():
        first = pod(next(iter(hosts)))
        for name in hosts:
            parent[pod(name)] = first
    by_host = host | {switch: next(iter(hosts)) for switch, hosts in served.items() if len(hosts) == 1}
    by_pod = {rank: pod(name) for rank, name in host.items()} | {
        switch: pod(next(iter(hosts))) for switch, hosts in served.items()
    }
    return [{rank: rank for rank in ranks}, by_host, by_pod]


def borders(group_of, amounts):
    """What enters and what leaves each group."""
    enters, leaves = defaultdict(float), defaultdict(float)
    for (a, b), amount in amounts.items():
        if group_of.get(a) != group_of.get(b):
            leaves[group_of.get(a)] += amount
            enters[group_of.get(b)] += amount
    return enters, leaves


def needs(collective, inside, count, size):
    """The bytes that must enter, and leave, a group of `inside` ranks."""
    own, others = size * inside / count, size * (count - inside) / count
    return {
        "allgather": (others, own),
        "reducescatter": (own, others),
        "allreduce": (size, size),
        "alltoall": (inside * others,) * 2,
    }[collective]


def floor(topology, links, ranks, collective, size, loads=None):
    """The floor. With `loads`, also checks that they carry what each border must."""
    least = 0.0
    for group_of in partitions(topology, links, ranks):
        members = defaultdict(int)
        for rank in ranks:
            members[group_of[rank]] += 1
        if len(members) == 1:
            continue
        room = borders(group_of, {pair: bandwidth for pair, (bandwidth, _) in links.items()})
        carried = loads and borders(group_of, loads)
        demands = [
            ([group], side, need)
            for group, inside in members.items()
            for side, need in enumerate(needs(collective, inside, len(ranks), size))
        ]
        if collective == "allreduce":
            demands.append((list(members), 1, 2 * (len(members) - 1) * size))
        for groups, side, need in demands:
            least = max(least, need / sum(room[side][group] for group in groups))
            if carried and sum(carried[side][group] for group in groups) < need * (1 - SLACK):
                raise Wrong(f"too few bytes {('enter', 'leave')[side]} the group of {groups[0]}")
    return least


class Ranges:
    """A set of bytes, as sorted edges: start, end, start, end..."""

    def __init__(self):
        self.edges = []

    def add(self, start, end):
        low, high = bisect.bisect_left(self.edges, start), bisect.bisect_right(self.edges, end)
        self.edges[low:high] = [start] * (low % 2 == 0) + [end] * (high % 2 == 0)

    def has(self, start, end):
        at = bisect.bisect_right(self.edges, start)
        return at % 2 == 1 and self.edges[at] >= end


def check_data(share, sampled):
    """Each sampled rank sends only what it has, and is left with (or has given away) all that it should."""
    collective, size, count = share["collective"], share["bytes"], len(share["ranks"])
    if size % count:
        raise Wrong("this checker needs a size that the ranks divide")
    shard, place = size // count, {rank: share["ranks"].index(rank) for rank in sampled}
    if collective == "allreduce":
        for end, verb in ((0, "sends"), (-1, "receives")):
            seen = {rank: Ranges() for rank in sampled}
            for step in share["steps"]:
                if step["route"][end] in seen:
                    seen[step["route"][end]].add(step["offset"], step["offset"] + step["bytes"])
            for rank, ranges in seen.items():
                if not ranges.has(0, size):
                    raise Wrong(f"there are bytes that {rank} never {verb}")
        return
    mirrored = collective == "reducescatter"  # backwards, it is an allgather
    held, span = {rank: Ranges() for rank in sampled}, size if collective == "alltoall" else shard
    for rank, ranges in held.items():
        ranges.add(place[rank] * span, (place[rank] + 1) * span)
    for step in reversed(share["steps"]) if mirrored else share["steps"]:
        route, extent = (
            step["route"][::-1] if mirrored else step["route"],
            (step["offset"], step["offset"] + step["bytes"]),
        )
        if route[0] in held and not held[route[0]].has(*extent):
            raise Wrong(f"{route[0]} breaks the chain of byte {extent[0]}")
        if route[-1] in held:
            held[route[-1]].add(*extent)
    for rank, ranges in held.items():
        starts = [sender * size + place[rank] * shard for sender in range(count)]
        if (
            not all(ranges.has(start, start + shard) for start in starts)
            if collective == "alltoall"
            else not ranges.has(0, size)
        ):
            raise Wrong(f"{rank} is left incomplete")


def audit(topology, loads, share, sampled):
    links, ranks, sampled = read_links(topology), share["ranks"], set(sampled)
    devices = {node["id"] for node in topology["nodes"] if node["kind"] in RANK_KINDS}
    if unknown := loads.keys() - links.keys():
        raise Wrong(f"the topology has no link {min(unknown)}")
    enters, leaves = borders({node["id"]: node["id"] for node in topology["nodes"]}, loads)
    for switch in (enters.keys() | leaves.keys()) - devices:
        if abs(enters[switch] - leaves[switch]) > SLACK * enters[switch]:
            raise Wrong(f"{switch} does not pass on what it receives")
    carried = defaultdict(int)
    for step in share["steps"]:
        hops = list(pairwise(step["route"]))
        if not devices.isdisjoint(step["route"][1:-1]) or not all(pair in links for pair in hops):
            raise Wrong(f"the topology has no route {step['route']}")
        for pair in hops:
            carried[pair] += step["bytes"]
    load = max(amount / links[pair][0] for pair, amount in loads.items())
    for pair, (bandwidth, _) in links.items():
        excess = (carried[pair] - loads.get(pair, 0)) / bandwidth
        if (excess if sampled.isdisjoint(pair) else abs(excess)) > SLACK * load:
            raise Wrong(f"the steps put {carried[pair]} bytes on {pair}, the loads {loads.get(pair, 0):.0f}")
    check_data(share, sampled)
    return {"floor": floor(topology, links, ranks, share["collective"], share["bytes"], loads), "load": load}


def read_loads(path):
    with Path(path).open(newline="") as file:
        return {(row["from"], row["to"]): float(row["bytes"]) for row in csv.DictReader(file)}


if __name__ == "__main__":
    if len(sys.argv) < 5:
        sys.exit(__doc__)
    with Path(sys.argv[1]).open() as first, Path(sys.argv[3]).open() as second:
        try:
            print(json.dumps(audit(json.load(first), read_loads(sys.argv[2]), json.load(second), sys.argv[4:])))
        except Wrong as reason:
            sys.exit(f"wrong: {reason}")
