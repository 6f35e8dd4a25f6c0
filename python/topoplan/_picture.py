from collections.abc import Iterable

from . import _core
from ._plan import LimitingLink
from ._schedule import DEFAULT_MESSAGE_COST, Schedule
from ._types import Devices, Time, TopologyLike


def to_svg(topology: TopologyLike, *, ranks: Devices | None = None, bottleneck: Iterable[LimitingLink] = ()) -> str:
    """A picture in which parts that repeat are drawn once.

    Args:
        ranks: The other accelerators are drawn pale.
        bottleneck: The links to mark, as a Plan gives them.
    """
    return _core.to_svg(**locals())


def to_dot(topology: TopologyLike, *, ranks: Devices | None = None, bottleneck: Iterable[LimitingLink] = ()) -> str:
    """The same parts as `to_svg` draws, as one Graphviz graph."""
    return _core.to_dot(**locals())


def to_trace(topology: TopologyLike, schedule: Schedule, *, message_cost: Time = DEFAULT_MESSAGE_COST) -> str:
    """The simulated run in Chrome's trace-event JSON, which Perfetto opens."""
    return _core.to_trace(**locals())
