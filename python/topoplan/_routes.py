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

    relays: list[str]
    seconds: float | None


class DeviceRing(Record):
    """`order` has each device once; `route` has every node passed, from the first device round to it again."""

    order: list[str]
    route: list[str]


class Rings(Record):
    """The best ring, and the most rings that run at once.

    Attributes:
        bandwidth: Of `best` alone, with all its hops sending at once.
        optimal: Proven: no ring is faster.
        relayed: No ring was found without devices that relay.
        bandwidth_each: Of each of those `side_by_side`.
        most: Proven: no more of them fit.
    """

    best: DeviceRing
    bandwidth: float
    optimal: bool
    relayed: bool
    side_by_side: list[DeviceRing]
    bandwidth_each: float
    most: bool


class TreeMember(Record):
    """A device's place in a tree. The root has no parent."""

    device: str
    parent: str | None
    children: list[str]


class SpanningTree(Record):
    """A tree over devices.

    Attributes:
        members: In the order of the devices given.
        depth: The devices on the longest way from the root.
        bandwidth: Of the narrowest edge.
        shared_bandwidth: With all edges sending at once over the links that they share.
        optimal: False if there were too many roots to rule out a better one.
    """

    root: str
    members: list[TreeMember]
    depth: int
    bandwidth: float
    shared_bandwidth: float
    optimal: bool


def best_route(topology: TopologyLike, from_: Device, to: Device, size: Size | None = None) -> Route:
    """The widest route or, given a size, the quickest."""
    return _core.best_route(**locals())


def best_rings(topology: TopologyLike, devices: Devices | None = None) -> Rings:
    """The fastest ring through the devices, and the most that run side by side.

    >>> len(best_rings("dgx1-v100").side_by_side)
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
