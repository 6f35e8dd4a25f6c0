"""The networks that the benchmark builds: trees of hosts and switches, with a rate for each link."""

from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import Any

LATENCY_SECONDS = 2e-5


@dataclass(frozen=True)
class Wire:
    lower: str
    upper: str
    megabits: int


@dataclass(frozen=True)
class Network:
    name: str
    ports: tuple[Wire, ...]  # From each host to its switch.
    trunks: tuple[Wire, ...]

    @property
    def switches(self) -> list[str]:
        return sorted({port.upper for port in self.ports} | {end for t in self.trunks for end in (t.lower, t.upper)})

    def hosts(self, interleaved: bool = False) -> list[str]:
        racks = [[port.lower for port in self.ports if port.upper == switch] for switch in self.switches]
        return [host for host in chain(*(zip_longest(*racks) if interleaved else racks)) if host]

    def topology(self) -> dict[str, Any]:
        nodes = [{"id": host, "kind": "cpu", "host": host} for host in self.hosts()]
        nodes += [{"id": switch, "kind": "switch"} for switch in self.switches]
        links = [
            {
                "from": w.lower,
                "to": w.upper,
                "kind": "network",
                "bandwidth": w.megabits * 125e3,
                "latency": LATENCY_SECONDS,
            }
            for w in self.ports + self.trunks
        ]
        return {"format": "topoplan-topology", "version": 1, "nodes": nodes, "links": links}


def rack(letter: str, *megabits: int) -> tuple[Wire, ...]:
    return tuple(Wire(f"{letter}{number}", f"sw-{letter}", rate) for number, rate in enumerate(megabits))


NETWORKS = (
    Network("racks", rack("a", 400, 400, 400, 400) + rack("b", 400, 400, 400, 400), (Wire("sw-a", "sw-b", 100),)),
    Network(
        "uneven",
        rack("a", 600, 600, 250, 600) + rack("b", 400, 400) + rack("c", 300),
        (Wire("sw-a", "core", 200), Wire("sw-b", "core", 120), Wire("sw-c", "core", 160)),
    ),
)
