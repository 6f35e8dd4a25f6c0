from . import _core
from ._query import Connection
from ._record import Record
from ._types import Device, Devices, Size, TopologyLike


class Route(Connection):
    """A connection on which any accelerator may relay.

    Attributes:
        relays: The accelerators on the way that have to send again.
        seconds: For the size that was asked about, if any.
    """

    hops: int
    relays: list[str]
    seconds: float | None


class Rings(Record):
    """The best ring, and the most rings that run at once.

    Attributes:
        order: The best ring's devices, each once.
        route: Every node that it passes, from the first device round to it again.
        bandwidth: Of that ring alone, with all its hops sending at once.
        optimal: Proven: no ring is faster.
        relayed: No ring was found without devices that relay.
        rings: The orders of those that run side by side. Each has one of `routes`, and `bandwidth_each`.
        most: Proven: no more of them fit.
    """

    order: list[str]
    route: list[str]
    bandwidth: float
    optimal: bool
    relayed: bool
    rings: list[list[str]]
    routes: list[list[str]]
    bandwidth_each: float
    most: bool


class SpanningTree(Record):
    """A tree over devices.

    Attributes:
        parent: Of each device but the root.
        children: Of each device, in the order given.
        depth: The devices on the longest way from the root.
        bandwidth: Of the narrowest edge.
        shared_bandwidth: With all edges sending at once over the links that they share.
        optimal: False if there were too many roots to rule out a better one.
    """

    root: str
    parent: dict[str, str]
    children: dict[str, list[str]]
    depth: int
    bandwidth: float
    shared_bandwidth: float
    optimal: bool


def best_route(topology: TopologyLike, from_: Device, to: Device, size: Size | None = None) -> Route:
    """The widest route or, given a size, the quickest."""
    return _core.best_route(**locals())


def best_rings(topology: TopologyLike, devices: Devices | None = None) -> Rings:
    """The fastest ring through the devices, and the most that run side by side.

    >>> len(best_rings("dgx1-v100").rings)
    6
    """
    return _core.best_rings(**locals())


def widest_tree(
    topology: TopologyLike, devices: Devices | None = None, *, root: Device | None = None, reduce: bool = False
) -> SpanningTree:
    """The tree whose narrowest edge is widest and, of those, the shallowest.

    Args:
        root: By default, the device with the best tree.
        reduce: Data flows towards the root, which matters only on one-way links.
    """
    return _core.widest_tree(**locals())
