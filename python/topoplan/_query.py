import numpy as np
from numpy.typing import NDArray

from . import _core
from ._record import Record
from ._topology import Link
from ._types import Device, Devices, Size, TopologyLike


class Connection(Record):
    """A route with both its ends. A figure is None if it depends on a link whose own is unknown."""

    route: list[str]
    bandwidth: float | None
    latency: float | None

    def transfer_time(self, size: Size) -> float | None:
        """The seconds that this many bytes take on the otherwise idle route."""
        count = _core.parse_bytes(text=size)
        return None if self.bandwidth is None or self.latency is None else self.latency + count / self.bandwidth


class NvlinkDetails(Record):
    """The NVLinks between two GPUs.

    Attributes:
        count: Those that the pair can use at once or, if none is active, those that it has.
        bandwidth: Of all of them.
        switched: They lead to NVSwitches, so each GPU shares them among all its peers.
    """

    count: int
    generation: int | None
    bandwidth: float | None
    status: str
    switched: bool


def link_between(topology: TopologyLike, from_: Device, to: Device) -> Link | None:
    """The active links that lead straight from one node to the other, added up."""
    return _core.link_between(**locals())


def connection(topology: TopologyLike, from_: Device, to: Device) -> Connection | None:
    """The widest route between two nodes. None if there is none on which no accelerator has to relay."""
    return _core.connection(**locals())


def nvlink_between(topology: TopologyLike, from_: Device, to: Device) -> NvlinkDetails | None:
    """None unless NVLink joins the two, directly or through switches."""
    return _core.nvlink_between(**locals())


def bandwidth_matrix(topology: TopologyLike, devices: Devices | None = None) -> NDArray[np.float64]:
    """Entry [i, j] is the bandwidth of the `connection` from the i-th device to the j-th, for up to 8,192 devices.

    It is 0 where there is none, NaN where it is unknown, and infinite on the diagonal.
    """
    return _core.bandwidth_matrix(**locals())


def fastest_peer(topology: TopologyLike, device: Device) -> str | None:
    """The other default rank with the highest known bandwidth from this one; of equal ones, the first."""
    return _core.fastest_peer(**locals())


def devices_of(topology: TopologyLike, kind: str) -> list[str]:
    """The ids of the nodes of one kind, such as "cuda" or "nic"."""
    return _core.devices_of(**locals())


def total_memory(topology: TopologyLike, kind: str) -> int | None:
    """The bytes of memory on the nodes of one kind. None if that of any is unknown."""
    return _core.total_memory(**locals())


def classify(topology: TopologyLike, devices: Devices | None = None) -> str:
    """The shape of the accelerators' own fabric, as if `devices` were the only ones.

    It is single, pair, line, ring, torus, full-mesh, partial-mesh, switched, islands, pcie-only or cluster.
    """
    return _core.classify(**locals())
