from . import _core
from ._error import warn
from ._record import Record
from ._types import Devices, Size, TopologyLike


class MscclppPlan(Record):
    """An execution plan for MSCCL++. It claims only the size that was asked for.

    Its range may be moved to any multiple of `size_step`, up to `largest_size`.

    Attributes:
        json: The text of its file.
        thread_blocks: On the GPU that has the most.
    """

    json: str
    algorithm: str
    thread_blocks: int
    size_step: int
    largest_size: int
    warnings: list[str]


class MscclppVerdict(Record):
    """What `verify_mscclpp` found, and the sizes at which it was proven. It is true if the plan is valid."""

    valid: bool
    fault: str | None
    sizes: list[int]
    warnings: list[str]

    def __bool__(self) -> bool:
        return self.valid


def export_mscclpp(
    topology: TopologyLike,
    collective: str,
    size: Size | None = None,
    *,
    ranks: Devices | None = None,
    algorithm: str | None = None,
    in_place: bool = False,
) -> MscclppPlan:
    """Plan a collective on one host's GPUs, at `size`, and write it as a proven execution plan for MSCCL++."""
    exported: MscclppPlan = _core.export_mscclpp(**locals())
    warn(exported.warnings)
    return exported


def verify_mscclpp(topology: TopologyLike, json: str | bytes, ranks: Devices | None = None) -> MscclppVerdict:
    """Prove that the text of an execution plan computes its collective, with no deadlock and no data race."""
    return _core.verify_mscclpp(**locals())
