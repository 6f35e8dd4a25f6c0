import os
from collections.abc import Iterable

from . import _core
from ._error import warn
from ._record import Record
from ._types import Devices, File, Size, TopologyLike


class NcclCell(Record):
    """Values for NCCL_ALGO and NCCL_PROTO."""

    algorithm: str
    protocol: str


class MeasuredGain(Record):
    """One forced choice beside NCCL's default, at one size.

    Attributes:
        default_choice: None unless NCCL logged it.
        gain: The fraction of the default's time that the choice saves.
        noise: The gain that chance could give, allowing for the number of comparisons.
    """

    collective: str
    bytes: int
    choice: NcclCell
    seconds: float
    default_choice: NcclCell | None
    default_seconds: float
    gain: float
    noise: float


class TunedRange(Record):
    """A row of the table. It applies where NCCL would take one of the cells that it `replaces`."""

    collective: str
    least_size: int
    most_size: int
    choice: NcclCell
    replaces: list[NcclCell]
    gains: list[MeasuredGain]


class UnusedRun(Record):
    """A run that was left out. `line` is 0 for a whole file."""

    file: str
    line: int
    reason: str


class Tuning(Record):
    """What the runs show.

    Attributes:
        runs: Those whose times were compared.
        unproven: Gains that are large enough to matter, but within the noise.
        table: The text for the plugin at `tuner_path()`.
    """

    summary: str
    ranks: int
    nodes: int
    runs: int
    rows: list[TunedRange]
    unproven: list[MeasuredGain]
    left_out: list[UnusedRun]
    warnings: list[str]
    table: str

    def __repr__(self) -> str:
        return f"<Tuning: {self.summary}>"


def nccl_tuning_script(
    topology: TopologyLike,
    ranks: Devices | None = None,
    *,
    collectives: Iterable[str] = (),
    launcher: str = "mpirun",
    repeats: int = 5,
    least_size: Size = "1KiB",
    most_size: Size = "8GiB",
) -> str:
    """A shell script that runs nccl-tests with NCCL's defaults, and with each choice that NCCL offers these ranks.

    Args:
        collectives: By default allreduce, allgather and reducescatter.
        launcher: mpirun or srun.
    """
    return _core.nccl_tuning_script(**locals())


def tune_nccl(topology: TopologyLike, logs: File | Iterable[File], *, ranks: Devices | None = None) -> Tuning:
    """Find where a forced choice beat NCCL's default by more than the noise, in logs of nccl-tests or folders of them.

    Each warning, and each reason for leaving runs out, is a TopologyWarning too.
    """
    logs = [logs] if isinstance(logs, str | os.PathLike) else logs
    tuning: Tuning = _core.tune_nccl(**locals())
    warn({run.reason: f"left out {run.file}: {run.reason}" for run in tuning.left_out}.values())
    warn(tuning.warnings)
    return tuning
