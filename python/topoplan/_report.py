from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from . import _core
from ._benchmark_log import BenchmarkRun, load_benchmark_log
from ._types import Device, Devices, File, Size, TopologyLike


def report(
    topology: TopologyLike,
    collective: str | None = None,
    size: Size = "1GiB",
    *,
    title: str | None = None,
    ranks: Devices | None = None,
    root: Device = 0,
    without: str | Iterable[Device] = (),
    slowed: str | Iterable[str] = (),
    log: File | Iterable[BenchmarkRun] = (),
    sysfs: File | None = None,
) -> str:
    """One web page about a machine, as HTML that needs no network. Write it as UTF-8.

    Args:
        collective: By default the log's, or else allreduce.
        size: For the verdict, the bottleneck and the timeline.
        title: What to call the machine. By default, the name that it is given by here.
        without: With `slowed`, as for `damaged`. The page is then about the machine with this damage.
        log: Measurements to show beside the prediction: a file from nccl-tests, or its runs.
        sysfs: As for `doctor`.
    """
    if title is None:
        title = Path(topology).name if isinstance(topology, str | PathLike) else ""
    if isinstance(log, str | PathLike):
        log = load_benchmark_log(log)
    return _core.report(**locals())
