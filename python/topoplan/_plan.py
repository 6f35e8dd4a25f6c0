from dataclasses import dataclass, field

from . import _core
from ._topology import Topology
from ._types import Size


@dataclass(frozen=True)
class Timed:
    algorithm: str
    description: str
    seconds: float
    simulated: bool


@dataclass(frozen=True)
class LimitingLink:
    from_: str
    to: str
    bandwidth: float


@dataclass(frozen=True)
class Plan(Timed):
    collective: str
    size: int
    rank_count: int
    limit_seconds: float
    bottleneck: list[LimitingLink]
    bottleneck_reason: str
    load_seconds: float
    alternatives: list[Timed]
    search_cut_short: bool
    depth: int
    steps: int
    efficiency: float
    algorithm_bandwidth: float
    bus_bandwidth: float
    _held: _core.HeldPlan = field(compare=False, repr=False)


def plan(topology: Topology, collective: str, size: Size) -> Plan:
    """The fastest way to run a collective."""
    return _core.plan(
        topology=topology,
        collective=collective,
        size=size,
        ranks=None,
        root=0,
        algorithm=None,
        message_cost=20e-9,
        aggregation=True,
        time_limit=10,
    )
