from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._error import Error
from ._parallel import ModelShape, Parallelism, parse_parallelism, rank_count, training_traffic
from ._rank_array import in_ascending_order, with_axes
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
        busiest_link: None if no task sends to another.
        parallelism: The job, if it was given as one.
    """

    devices: list[str]
    ranks: NDArray[np.int64]
    cost: float
    naive_cost: float
    optimal: bool
    busiest_link: BusiestLink | None
    naive_busiest_link: BusiestLink | None
    parallelism: Parallelism | None = None

    def rank_array(self, *axes: str, ascending: bool = True) -> NDArray[np.int64]:
        """`ranks` with these axes of the parallelism, as PyTorch's DeviceMesh and JAX's Mesh take them.

        For a placement of other traffic, reshape `ranks`.

        >>> place("dgx1-v100", parallel="tp=4,dp=2").rank_array("dp", "tp").shape
        (2, 4)

        Args:
            axes: "pp", "dp", "cp" and "tp", in any order; one of size 1 may be left out. For the experts' mesh, "ep"
                and its replicas "edp" take the place of "dp" and "cp".
            ascending: The ranks rise along every axis. They form the groups of this placement, or of another on its
                devices that is no worse in cost and busiest link; if neither can, it is an Error. PyTorch needs this:
                it sorts each group, and DTensor would silently mix up the shards. JAX does not.
        """
        if self.parallelism is None:
            raise Error("only a placement for parallel=... has named axes; reshape its ranks instead")
        if not ascending:
            return with_axes(self.ranks, self.parallelism, axes)
        for ranks in self._equally_good_ranks():
            if (grid := in_ascending_order(with_axes(ranks, self.parallelism, axes))) is not None:
                return grid
        raise Error(
            "this placement has no array that ascends along every axis, as PyTorch's DeviceMesh needs. Start process p "
            "with rank=placement.ranks.tolist().index(p) and use init_device_mesh; for JAX, pass ascending=False"
        )

    def _equally_good_ranks(self) -> Iterator[NDArray[np.int64]]:
        """A search shuffles devices that are alike, so their plain orders are often no worse than its answer."""
        yield self.ranks
        if (job := vars(self).get("_job")) is None:
            return
        topology, offered = job["topology"], job["devices"]
        by_wiring = np.argsort([topology.index(device) for device in self.devices])
        for ranks in (self.ranks[by_wiring], np.sort(self.ranks)):
            devices = [offered[rank] for rank in (*ranks, *np.setdiff1d(np.arange(len(offered)), ranks))]
            rival = place(topology, parallel=self.parallelism, model=job["model"], devices=devices, steps=0)
            rounding = 1 + 1e-9
            if (
                rival.naive_cost <= self.cost * rounding
                and _time(rival.naive_busiest_link) <= _time(self.busiest_link) * rounding
            ):
                yield ranks


def _time(link: BusiestLink | None) -> float:
    return 0 if link is None else link.seconds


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
    if not isinstance(parallel, Parallelism | str | None):
        raise TypeError(f"parallel must be a Parallelism or a text such as 'tp=8,dp=4', not {type(parallel).__name__}")
    parallelism = parse_parallelism(parallel) if isinstance(parallel, str) else parallel
    if parallelism is None and model is not None:
        raise TypeError("model goes with parallel, not with traffic")
    topology = _core.copy(topology=topology)
    devices = _core.job_ranks(topology=topology, ranks=devices)
    if parallelism is None:
        traffic, count = traffic_rows(traffic, len(devices))
    else:
        traffic, count = training_traffic(parallelism, model), rank_count(parallelism)
    if tasks is None:
        tasks = count
    elif count not in (None, tasks):
        raise Error(f"tasks is {tasks}, but the job has {count}")
    placement: Placement = _core.place(**locals())
    rank_of = {device: rank for rank, device in enumerate(devices)}
    ranks = np.array([rank_of[device] for device in placement.devices], np.int64)
    vars(placement).update(ranks=ranks, parallelism=parallelism)
    if parallelism is not None:
        # This is no field, so that dataclasses.asdict gives plain data.
        vars(placement)["_job"] = {"topology": topology, "devices": devices, "model": model}
    return placement
