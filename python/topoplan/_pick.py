from collections.abc import Set

from . import _core
from ._record import Record
from ._types import Devices, TopologyLike


class Picked(Record):
    """The devices for a job.

    Attributes:
        devices: In the topology's order. The first is a broadcast's or a reduce's root.
        hosts: Theirs, in Slurm's names.
        limit_bandwidth: No plan's size over its time is higher on them.
        expected_bandwidth: The algbw that `plan` expects for 1 GiB on them. Zero for one device.
        exhaustive: Every choice was tried.
    """

    devices: list[str]
    hosts: list[str]
    limit_bandwidth: float
    expected_bandwidth: float
    exhaustive: bool


def pick(
    topology: TopologyLike,
    count: int,
    *,
    collective: str = "allreduce",
    among: Devices | None = None,
    busy: Devices | None = None,
) -> Picked:
    """The `count` free devices on which the collective can run fastest, and which break up the others least."""
    if isinstance(among, Set):
        among = sorted(among, key=str)
    return _core.pick(**locals())
