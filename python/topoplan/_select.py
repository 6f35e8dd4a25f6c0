from collections.abc import Sequence
from pathlib import Path

from . import _core
from ._predict import Predictor
from ._record import Record
from ._types import Devices, File, Size, TopologyLike


class ExecutionPlan(Record):
    """The calls that one of MSCCL++'s execution plans serves. `buffers` is any, in-place or out-of-place.

    MSCCL++ throws on a size in the range that is no multiple of `size_step`. If that is 0, it fails on all.
    """

    name: str
    file: Path
    collective: str
    world_size: int
    ranks_per_node: int
    buffers: str = "any"
    least_size: int = 0
    most_size: int = 2**64 - 1
    size_step: int = 1


class MscclppSetup(Record):
    """What stays the same from call to call. `dataclasses.replace` changes what `mscclpp_setup` gave.

    Attributes:
        ranks_per_node: 0 if the nodes differ.
        vendor: nvidia or amd.
        compute_capability: 90 for 9.0; 0 if it is unknown.
        nvls: The hardware has it.
        nccl_fallback: NCCL is there to fall back on.
        fp8_nvls: The build has the architecture-specific FP8 instructions.
        plans: They come before the built-in algorithms.
    """

    world_size: int = 1
    ranks_per_node: int = 1
    vendor: str = "nvidia"
    compute_capability: int = 0
    nvls: bool = False
    symmetric_memory: bool = False
    nccl_fallback: bool = False
    fp8_nvls: bool = False
    plans: Sequence[ExecutionPlan] = ()


class MscclppChoice(Record):
    """What MSCCL++ would run, or None if it has nothing for the call, and the `rule` that says so."""

    algorithm: str | None
    rule: str
    warning: str = ""
    plan: ExecutionPlan | None = None


class NcclChoice(Record):
    """Values for NCCL_ALGO and NCCL_PROTO, with their predicted time."""

    algorithm: str
    protocol: str
    seconds: float


class Recommendation(Record):
    """The planner's answer, with its expected time, for a call to which MSCCL++ has none."""

    strategy: str
    algorithm: str
    description: str
    reason: str
    seconds: float


class Selection(Record):
    """A choice with its explanation.

    Attributes:
        plan: The file of an execution plan. MSCCL++ only, as is `recommendation`.
        protocol: NCCL only, as are the predicted `seconds` and the `alternatives`, fastest first.
    """

    algorithm: str | None
    reason: str
    warnings: list[str]
    plan: Path | None
    recommendation: Recommendation | None
    protocol: str | None
    seconds: float | None
    alternatives: list[NcclChoice]


def load_execution_plans(folder: File) -> list[ExecutionPlan]:
    """From a folder's .json files, in the order of their names, or from one file."""
    return _core.load_execution_plans(**locals())


def mscclpp_setup(topology: TopologyLike, ranks: Devices | None = None) -> MscclppSetup:
    """As much of the setup as the topology shows: the fields down to `nvls`."""
    return _core.mscclpp_setup(**locals())


def select_mscclpp(
    setup: MscclppSetup,
    collective: str,
    size: Size,
    *,
    dtype: str = "float16",
    in_place: bool = False,
    cumem: bool = False,
    capture: bool = False,
) -> MscclppChoice:
    """The algorithm that MSCCL++ would run for one call.

    Args:
        dtype: Such as "bfloat16" or "float8_e4m3fn".
        cumem: Both buffers were mapped by cuMemMap.
        capture: The call is inside a graph capture.
    """
    return _core.select_mscclpp(**locals())


def explain_mscclpp(
    topology: TopologyLike,
    collective: str,
    size: Size,
    *,
    ranks: Devices | None = None,
    setup: MscclppSetup | None = None,
    dtype: str = "float16",
    in_place: bool = False,
    cumem: bool = False,
    capture: bool = False,
) -> Selection:
    """`select_mscclpp` with its reason and, where MSCCL++ has nothing, the planner's recommendation."""
    return _core.explain_mscclpp(**locals())


def select_nccl(
    predictor: Predictor, collective: str, size: Size, *, dtype: str = "float16", allow_nvls: bool = True
) -> NcclChoice | None:
    """The fastest that NCCL offers for the call. None for alltoall and for one rank, where it has no choice."""
    return _core.select_nccl(**locals())


def explain_nccl(
    predictor: Predictor, collective: str, size: Size, *, dtype: str = "float16", allow_nvls: bool = True
) -> Selection:
    """`select_nccl` with its reason and the runners-up."""
    return _core.explain_nccl(**locals())


def nccl_tuner_table(predictor: Predictor) -> str:
    """The table that the plugin at `tuner_path()` reads, for communicators of the predictor's ranks."""
    return _core.nccl_tuner_table(**locals())


def tuner_path() -> Path:
    """The tuner plugin for NCCL that came with this package, for NCCL_TUNER_PLUGIN."""
    return Path(__file__).parent / "lib" / "libnccl-tuner-topoplan.so"
