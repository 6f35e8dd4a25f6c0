#!/usr/bin/env python3
"""Write a test topology as JSON.

fabrics.py cube-mesh | boxes NODES | torus X Y | racks | irregular SEED | tiers GPUS
           | pods HOSTS [DEAD_PER_MILLE SEED HOSTS_A_POD SPINES OVERSUBSCRIPTION]
"""

import json
import random
import sys

GB = 1e9


def link(a, b, kind, bandwidth, latency=1e-6):
    return {"from": a, "to": b, "kind": kind, "bandwidth": bandwidth, "latency": latency}


def document(devices, switches, links):
    nodes = devices + [{"id": name, "kind": "switch"} for name in switches]
    return {"format": "topoplan-topology", "version": 1, "nodes": nodes, "links": links}


def gpu(number, host):
    return {"id": f"gpu{number}", "kind": "cuda", "host": host}


def cube_mesh():
    """The NVLinks of a DGX-1 V100."""
    single = [(0, 1), (0, 2), (1, 3), (2, 6), (3, 7), (4, 5), (4, 6), (5, 7)]
    double = [(0, 3), (0, 4), (1, 2), (1, 5), (2, 3), (4, 7), (5, 6), (6, 7)]
    links = [link(f"gpu{a}", f"gpu{b}", "nvlink", (25 if (a, b) in single else 50) * GB) for a, b in single + double]
    return document([gpu(i, "box0") for i in range(8)], [], links)


def boxes(count):
    """Eight GPUs a box at 300 GB/s to its NVSwitch, and 25 GB/s each to one network switch."""
    links = [link(f"gpu{i}", f"nvs{i // 8}", "nvlink", 300 * GB) for i in range(8 * count)]
    links += [link(f"gpu{i}", "net", "network", 25 * GB, 2e-6) for i in range(8 * count)]
    return document(
        [gpu(i, f"box{i // 8}") for i in range(8 * count)], [f"nvs{b}" for b in range(count)] + ["net"], links
    )


def torus(x, y):
    links = [
        link(f"gpu{i * y + j}", f"gpu{(i + di) % x * y + (j + dj) % y}", "other", 50 * GB, 5e-7)
        for i in range(x)
        for j in range(y)
        for di, dj in ((1, 0), (0, 1))
    ]
    return document([gpu(i, "pod") for i in range(x * y)], [], links)


def racks():
    """The network that lab/racks builds."""
    hosts = [f"{rack}{i}" for rack in "ab" for i in range(4)]
    links = [link(host, f"rack-{host[0]}", "network", 400e6 / 8, 2e-5) for host in hosts]
    links.append(link("rack-a", "rack-b", "network", 100e6 / 8, 2e-5))
    return document([{"id": host, "kind": "cpu", "host": host} for host in hosts], ["rack-a", "rack-b"], links)


def irregular(seed):
    """Unequal boxes, switched or directly wired, with slow links and missing NICs, under two leaves."""
    draw = random.Random(seed)
    devices, switches = [], ["leaf0", "leaf1"]
    links = [link("leaf0", "leaf1", "network", draw.choice([25, 50, 100, 200]) * GB, 2e-6)]
    for box in range(draw.randint(2, 4)):
        members = [gpu(len(devices) + i, f"box{box}") for i in range(draw.randint(2, 6))]
        devices += members
        names = [member["id"] for member in members]
        if draw.random() < 0.5:
            switches.append(f"nvs{box}")
            links += [link(name, f"nvs{box}", "nvlink", draw.choice([300, 300, 275, 150]) * GB) for name in names]
        else:
            pairs = [
                (a, b)
                for i, a in enumerate(names)
                for j, b in enumerate(names)
                if j == i + 1 or (j > i and draw.random() < 0.5)
            ]
            links += [link(a, b, "nvlink", draw.choice([25, 50, 100]) * GB) for a, b in pairs]
        for name in draw.sample(names, draw.randint(1, len(names))):
            links.append(link(name, f"leaf{box % 2}", "network", draw.choice([12.5, 25, 50]) * GB, 2e-6))
    return document(devices, switches, links)


def tiers(count):
    """A tree for placement: 8 GPUs a box, 16 boxes a leaf. A byte costs 1, 10 or 20 units by the tier it crosses."""
    links = [link(f"gpu{i}", f"box{i // 8}", "nvlink", 200 * GB) for i in range(count)]
    links += [link(f"box{b}", f"leaf{b // 16}", "network", 20 * GB) for b in range(count // 8)]
    links += [link(f"leaf{i}", "spine", "network", 10 * GB) for i in range(count // 128)]
    switches = [f"box{b}" for b in range(count // 8)] + [f"leaf{i}" for i in range(count // 128)] + ["spine"]
    return document([gpu(i, f"host{i // 8}") for i in range(count)], switches, links)


def pods(hosts, dead_per_mille=0, seed=0, hosts_a_pod=32, spines=16, oversubscription=1):
    """A training cluster: 8 GPUs a host, a leaf for each rail of each pod, and every leaf cabled to every spine.

    At the given rate a GPU has lost its network cable or one of its 18 NVLinks, and a leaf its cable to a spine.
    """
    draw = random.Random(seed)

    def dead():
        return draw.random() * 1000 < dead_per_mille

    links = []
    for host in range(hosts):
        lost = [rail for rail in range(8) if dead()][:7]
        for rail in range(8):
            name = f"gpu{8 * host + rail}"
            links.append(link(name, f"nvs{host}", "nvlink", (425 if dead() else 450) * GB))
            if rail not in lost:
                links.append(link(name, f"leaf{host // hosts_a_pod}-{rail}", "network", 50 * GB, 2e-6))
    leaves = [f"leaf{pod}-{rail}" for pod in range(-(-hosts // hosts_a_pod)) for rail in range(8)]
    uplink = hosts_a_pod * 50 * GB / spines / oversubscription
    for leaf in leaves:
        lost = [spine for spine in range(spines) if dead()][: spines - 1]
        links += [link(leaf, f"spine{spine}", "network", uplink, 2e-6) for spine in range(spines) if spine not in lost]
    switches = [f"nvs{host}" for host in range(hosts)] + leaves + [f"spine{spine}" for spine in range(spines)]
    return document([gpu(i, f"host{i // 8}") for i in range(8 * hosts)], switches, links)


FABRICS = {
    "cube-mesh": cube_mesh,
    "boxes": boxes,
    "torus": torus,
    "racks": racks,
    "irregular": irregular,
    "tiers": tiers,
    "pods": pods,
}

if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in FABRICS:
        sys.exit(__doc__)
    print(json.dumps(FABRICS[sys.argv[1]](*map(int, sys.argv[2:])), indent=1))
