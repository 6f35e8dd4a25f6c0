"""The forms in which users hold traffic, turned into rows."""

from collections.abc import Iterator, Mapping
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import TRAFFIC, as_array, columns_by_name, real_array, table
from ._error import Error


def traffic_rows(traffic: Any, devices: int) -> tuple[NDArray[np.void], int | None]:
    """The rows, and the number of tasks if this form tells it."""
    if isinstance(traffic, str | PathLike):
        return _core.load_traffic(file=traffic), None
    if hasattr(traffic, "tocoo"):
        entries = traffic.tocoo()
        if entries.shape != (entries.shape[0],) * 2:
            raise Error(f"a sparse matrix of traffic must be square, not of shape {entries.shape}")
        return _rows(entries.row, entries.col, entries.data), entries.shape[0]
    if columns := columns_by_name(traffic):
        return _rows(*columns), None
    if isinstance(traffic, Mapping):
        if not all(isinstance(pair, tuple) and len(pair) == 2 for pair in traffic):
            raise Error("the keys of traffic must be pairs of tasks, as in {(0, 1): '1GiB'}")
        traffic = [(*pair, size) for pair, size in traffic.items()]
        return _rows(*as_array(traffic, "traffic").reshape(-1, 3).T), None
    if isinstance(traffic, Iterator):
        traffic = list(traffic)
    cells = as_array(traffic, "traffic")
    if cells.shape == (0,):
        return np.zeros(0, TRAFFIC), None
    if _is_matrix(traffic, cells):
        if len(cells) > devices:
            raise Error(f"the matrix has {len(cells)} tasks, more than the {devices} devices")
        from_, to = np.nonzero(cells != 0)
        return _rows(from_, to, cells[from_, to]), len(cells)
    if cells.ndim == 2 and cells.shape[1] == 3:
        return _rows(*cells.T), None
    raise Error(f"traffic must be a square matrix or rows of (from, to, bytes), not of shape {cells.shape}")


def _is_matrix(traffic: Any, cells: NDArray[Any]) -> bool:
    if cells.shape != (3, 3):
        return cells.ndim == 2 and cells.shape[0] == cells.shape[1]
    if isinstance(traffic, list) and all(isinstance(row, tuple) for row in traffic):
        return False
    if all(entry in (0, "0") for entry in cells.diagonal().tolist()):
        return True
    raise Error("3 x 3 traffic has two readings: give rows as a list of tuples, or a matrix with zeros on its diagonal")


def _rows(from_: object, to: object, sizes: object) -> NDArray[np.void]:
    amounts = as_array(sizes, "traffic")
    if amounts.dtype.kind in "fV":
        amounts = real_array(amounts, "traffic")
        if (small := amounts[(amounts < 1024) & (amounts != np.floor(amounts))]).size:
            raise Error(f"traffic is in bytes, and {small[0]} is no number of bytes; scale it up or round it")
        amounts = np.rint(amounts)
    return table([from_, to, amounts], TRAFFIC, "the traffic")
