from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import block_array, step_array
from ._record import Record, counted
from ._types import File, Size, Time, TopologyLike

#: How long each message holds each link on its route, beyond the time of its bytes.
DEFAULT_MESSAGE_COST = _core.default_message_cost


class Schedule(Record):
    """A collective as steps, each of which moves one range of bytes along one route.

    >>> Schedule("broadcast", "1KiB", ranks=["a", "b"], routes=[["a", "b"]], steps=[(0, 1024, 0)])
    <Schedule: broadcast of 1 KiB on 2 ranks; steps: 1, routes: 1>

    Attributes:
        ranks: The devices' ids.
        routes: The ids on each route, with both ends.
        steps: A structured array, which may be given as tuples. Its fields are `offset`, `bytes`, `route` (a place in
            `routes`), `reduce` (it combines, and does not overwrite) and `with_previous` (it joins the group of the
            step before, and a group reads everything before it writes).
        root: A place in the ranks.
        blocks: Of an uneven alltoall, whose buffer is these blocks one after another: a structured array of `from`,
            `to` and `bytes`, sorted by the first two. It may be given as tuples.
    """

    collective: str
    size: int
    ranks: list[str]
    routes: list[list[str]]
    steps: NDArray[np.void]
    root: int
    blocks: NDArray[np.void]

    def __init__(
        self,
        collective: str,
        size: Size,
        ranks: list[str],
        routes: list[list[str]],
        steps: Iterable[Any],
        root: int = 0,
        blocks: Iterable[Any] = (),
    ) -> None:
        size = _core.parse_bytes(text=size)
        vars(self).update(
            collective=collective, size=size, ranks=ranks, routes=routes, steps=step_array(steps), root=root
        )
        vars(self).update(blocks=block_array(blocks))

    def __repr__(self) -> str:
        job = f"{self.collective} of {_core.format_bytes(size=self.size)} on {counted(len(self.ranks), 'rank')}"
        return f"<Schedule: {job}; steps: {len(self.steps)}, routes: {len(self.routes)}>"


class Verdict(Record):
    """What `verify` found. It is true if the schedule is valid.

    Attributes:
        fault: Why it is not valid.
        step: The first wrong step; None if the steps are legal but leave the wrong result.
        seconds: Simulated, if it is valid.
    """

    valid: bool
    fault: str | None = None
    step: int | None = None
    seconds: float | None = None

    def __bool__(self) -> bool:
        return self.valid


class Simulation(Record):
    """A schedule's run.

    Attributes:
        transmissions: A structured array of every hop, in the order of their starts. Its fields are `step`, `from` and
            `to` (places in the topology's nodes), and the `start` and `end` of the time for which it holds the link.
    """

    seconds: float
    transmissions: NDArray[np.void]


def verify(topology: TopologyLike, schedule: Schedule, *, message_cost: Time = DEFAULT_MESSAGE_COST) -> Verdict:
    """Prove that the schedule computes its collective on this topology and time it, or find the first fault."""
    return _core.verify(**locals())


def verify_file(topology: TopologyLike, file: File, *, message_cost: Time = DEFAULT_MESSAGE_COST) -> Verdict:
    """`verify` for a schedule file. A step with an unknown operation or node is a wrong step like any other."""
    return _core.verify_file(**locals())


def simulate(topology: TopologyLike, schedule: Schedule, *, message_cost: Time = DEFAULT_MESSAGE_COST) -> Simulation:
    """When each step holds each link. A schedule that is not valid is an Error."""
    return _core.simulate(**locals())


def load_schedule(topology: TopologyLike, file: File) -> Schedule:
    """Read a schedule file without verifying it."""
    return _core.load_schedule(**locals())


def save_schedule(topology: TopologyLike, schedule: Schedule, file: File) -> None:
    """Write a schedule file. A failure leaves an existing file whole."""
    _core.save_schedule(**locals())
