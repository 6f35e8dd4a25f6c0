from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._error import Error
from ._parallel import ModelShape, Parallelism, parse_parallelism, rank_count, training_traffic
from ._record import Record
from ._traffic import traffic_rows
from ._types import Devices, File, Size, TopologyLike


class BusiestLink(Record):
    """One direction of the links between two nodes, with the bytes that it carries and the time that they take."""

    from_: str
    to: str
    bytes: float
    seconds: float


class Placement(Record):
    """A device for each task.

    Attributes:
        devices: The id of each task's device.
        ranks: Its place among the devices that were offered: the rank of the process that drives it, where process i
            has the i-th device.
        cost: The sum over the traffic of bytes over the bandwidth of the widest route, in seconds.
        naive_cost: The same with task i on the i-th device.
        optimal: Proven, for the objective: always so on up to 10 devices.
        busiest: None if no task sends to another.
        parallelism: The job, if it was given as one.
    """

    devices: list[str]
    ranks: NDArray[np.int64]
    cost: float
    naive_cost: float
    optimal: bool
    busiest: BusiestLink | None
    naive_busiest: BusiestLink | None
    parallelism: Parallelism | None = None

    def rank_array(self, *axes: str, ascending: bool = True) -> NDArray[np.int64]:
        """`ranks` with these axes of the parallelism, as PyTorch's DeviceMesh and JAX's Mesh take them.

        For a placement of other traffic, reshape `ranks`.

        >>> place("dgx1-v100", parallel="tp=4,dp=2").rank_array("dp", "tp").shape
        (2, 4)

        Args:
            axes: "pp", "dp", "cp" and "tp", in any order; one of size 1 may be left out. For the experts' mesh, "ep"
                and its replicas "edp" take the place of "dp" and "cp".
            ascending: Keep each group's members, but order them so that the ranks rise along every axis; an Error if
                no order does. PyTorch needs this: it sorts each group, and DTensor would silently mix up the shards.
                JAX does not.
        """
        if self.parallelism is None:
            raise Error("only a placement for parallel=... has named axes; reshape its ranks instead")
        sizes = _axis_sizes(self.parallelism, experts="ep" in axes or "edp" in axes)
        needed = [axis for axis, size in sizes.items() if size > 1]
        if not all(axis in sizes for axis in axes) or len(set(axes)) < len(axes) or not set(needed) <= set(axes):
            raise Error(f"the axes must be distinct, among {list(sizes)} and include {needed}, but are {list(axes)}")
        present = [axis for axis in sizes if axis in axes]
        grid = self.ranks.reshape([sizes[axis] for axis in present])
        grid = grid.transpose([present.index(axis) for axis in axes]).copy()
        return _ascending(grid) if ascending else grid


def _axis_sizes(job: Parallelism, experts: bool) -> dict[str, int]:
    """The slowest first."""
    replicas = {"edp": job.dp * job.cp // job.ep, "ep": job.ep} if experts else {"dp": job.dp, "cp": job.cp}
    return {"pp": job.pp, **replicas, "tp": job.tp}


def _ascending(grid: NDArray[np.int64]) -> NDArray[np.int64]:
    for axis in range(grid.ndim):
        # Moving whole slices keeps every group together, so one group's order decides that of all.
        groups = np.moveaxis(grid, axis, -1).reshape(-1, grid.shape[axis])
        order = np.argsort(groups[0])
        if (np.diff(groups[:, order]) < 0).any():
            raise Error(
                "no order of these groups ascends along every axis, as PyTorch's DeviceMesh needs. Start process p "
                "with rank=placement.ranks.tolist().index(p) and use init_device_mesh; for JAX, pass ascending=False"
            )
        grid = grid.take(order, axis)
    return grid


def place(
    topology: TopologyLike,
    traffic: ArrayLike | Iterable[tuple[Any, Any, Size]] | Mapping[tuple[int, int], Size] | File | None = None,
    *,
    parallel: Parallelism | str | None = None,
    model: ModelShape | None = None,
    devices: Devices | None = None,
    tasks: int | None = None,
    objective: str = "cost",
    seed: int = 0,
    steps: int | None = None,
) -> Placement:
    """Give each task its own device, so that the tasks that talk most have the widest routes.

    >>> place("dgx1-v100", [(0, 1, "1GiB"), (1, 2, "64MiB")]).optimal
    True

    Args:
        traffic: Bytes between tasks numbered from 0: a square matrix, dense or sparse; rows of (from, to, bytes); a
            table or a CSV file with those columns; or a dict from (from, to) to bytes.
        parallel: In place of the traffic, a training job such as "tp=8,pp=4,dp=16", which trains `model`.
        devices: To choose from. By default, all accelerators.
        tasks: How many there are, where the last ones are silent.
        objective: "cost", or "congestion" for the time for which the busiest link is in use.
        steps: The search's budget. By default it follows the size of the job.
    """
    if (traffic is None) == (parallel is None):
        raise TypeError("give either traffic or parallel, such as parallel='tp=8,pp=4,dp=16'")
    parallelism = parse_parallelism(parallel) if isinstance(parallel, str) else parallel
    if parallelism is None and model is not None:
        raise TypeError("model goes with parallel, not with traffic")
    if parallelism is None:
        traffic, count = traffic_rows(traffic)
    else:
        traffic, count = training_traffic(parallelism, model), rank_count(parallelism)
    if tasks is None:
        tasks = count
    elif count not in (None, tasks):
        raise Error(f"tasks is {tasks}, but the job has {count}")
    return _core.place(**locals())
