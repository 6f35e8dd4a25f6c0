from collections.abc import Iterable
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._arrays import columns_by_name
from ._error import Error
from ._record import Record
from ._types import Device, Devices, File, Size, TopologyLike


class TransferRequest(NamedTuple):
    """One copy between two devices."""

    from_: Device
    to: Device
    size: Size


class Stream(Record):
    """The part of a transfer that takes one route. From the transfer's start it has `bandwidth` of each link on it."""

    route: list[str]
    bytes: int
    bandwidth: float


class TimedTransfer(Record):
    """When a transfer runs, in seconds, and on which routes."""

    from_: str
    to: str
    bytes: int
    start: float
    finish: float
    streams: list[Stream]


class TransferPlan(Record):
    """The transfers in the order given. No routes and no order finish sooner than `limit_seconds`.

    Attributes:
        plain_seconds: Of plain copies: each whole on one route, with no relay. None if a transfer has no such route.
    """

    transfers: list[TimedTransfer]
    seconds: float
    limit_seconds: float
    plain_seconds: float | None


def load_transfers(topology: TopologyLike, file: File) -> list[TransferRequest]:
    """Read a table of from, to and bytes that names devices by ordinal or id."""
    return _core.load_transfers(**locals())


def plan_transfers(
    topology: TopologyLike, transfers: File | Iterable[Iterable[Any]], *, relays: Devices | bool | None = None
) -> TransferPlan:
    """Routes and times for a batch of copies, so that the last one finishes soonest.

    >>> len(plan_transfers("ring:4", [(0, 2, "1GiB")]).transfers[0].streams)
    2

    Args:
        transfers: Rows of (from, to, bytes), a table with those columns, or a file of them.
        relays: The devices besides the transfers' ends that may pass data on. By default, all. With False, no
            device does, not even an end.
    """
    topology = _core.copy(topology=topology)
    if isinstance(transfers, str | PathLike):
        transfers = load_transfers(topology, transfers)
    elif columns := columns_by_name(transfers):
        transfers = zip(*columns, strict=True)
    elif hasattr(transfers, "columns"):
        transfers = np.asarray(transfers, object)  # A data frame would iterate over its columns' names.
    devices = None if isinstance(relays, bool) else relays
    rows = map(_request_in, transfers)
    return _core.plan_transfers(topology=topology, transfers=rows, relays=devices, relaying=relays is not False)


def _request_in(row: Iterable[Any]) -> TransferRequest:
    cells = [] if isinstance(row, str | dict) else list(row)
    if len(cells) != 3:
        raise Error(f"a transfer is (from, to, bytes), not {row!r}")
    # An array that holds sizes as floats holds its ordinals so too.
    return TransferRequest(*(int(c) if isinstance(c, float | np.floating) and c.is_integer() else c for c in cells))
