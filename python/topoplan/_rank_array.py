"""A training job's ranks as an array with an axis for each kind of parallelism."""

import numpy as np
from numpy.typing import NDArray

from ._error import Error
from ._parallel import Parallelism


def with_axes(ranks: NDArray[np.int64], job: Parallelism, axes: tuple[str, ...]) -> NDArray[np.int64]:
    experts = "ep" in axes or "edp" in axes
    replicas = {"edp": job.dp * job.cp // job.ep, "ep": job.ep} if experts else {"dp": job.dp, "cp": job.cp}
    sizes = {"pp": job.pp, **replicas, "tp": job.tp}  # The slowest first.
    needed = [axis for axis, size in sizes.items() if size > 1]
    if not all(axis in sizes for axis in axes) or len(set(axes)) < len(axes) or not set(needed) <= set(axes):
        raise Error(f"the axes must be distinct, among {list(sizes)} and include {needed}, but are {list(axes)}")
    present = [axis for axis in sizes if axis in axes]
    grid = ranks.reshape([sizes[axis] for axis in present])
    return grid.transpose([present.index(axis) for axis in axes]).copy()


def in_ascending_order(grid: NDArray[np.int64]) -> NDArray[np.int64] | None:
    """The same groups with ranks that rise along every axis, if they can."""
    for axis in range(grid.ndim):
        # Only moving whole slices keeps every group together, so one group's order decides that of all.
        groups = np.moveaxis(grid, axis, -1).reshape(-1, grid.shape[axis])
        order = np.argsort(groups[0])
        if (np.diff(groups[:, order]) < 0).any():
            return None
        grid = grid.take(order, axis)
    return grid
