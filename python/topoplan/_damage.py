from collections.abc import Iterable

from . import _core
from ._topology import Topology
from ._types import Device, Devices, TopologyLike


def damaged(
    topology: TopologyLike, *, without: str | Iterable[Device] = (), slowed: str | Iterable[str] = ()
) -> Topology:
    """A copy with devices gone and links cut or slowed.

    What is lost stays in it with its links inactive, so after taking a device away, plan for the `surviving` ranks.

    Args:
        without: Each a device, or "A:B" for the links between two nodes.
        slowed: Each "A:B=RATE", with a bandwidth such as "100GB/s" or a share such as "50%".
    """
    return _core.damaged(**locals())


def surviving(topology: TopologyLike, ranks: Devices | None = None, *, without: str | Iterable[Device]) -> list[str]:
    """The ranks that `damaged` would leave."""
    return _core.surviving(**locals(), slowed=())
