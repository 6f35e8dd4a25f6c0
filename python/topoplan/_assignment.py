from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays import as_array, real_array
from ._error import Error
from ._record import Record


class Assignment(Record):
    """The permutation `col_ind` and its cost `fun`. As in SciPy, they are keys too."""

    col_ind: NDArray[np.int64]
    fun: float

    def __getitem__(self, key: str) -> Any:
        return vars(self)[key]


def quadratic_assignment(A: ArrayLike, B: ArrayLike, seconds: float = 1.0, seed: int = 0) -> Assignment:
    """Search for the permutation p with the least sum of A[i, j] * B[p[i], p[j]].

    >>> quadratic_assignment([[0, 5], [1, 0]], [[0, 3], [2, 0]], seconds=0.01)
    Assignment(col_ind=[1, 0], fun=13.0)

    Args:
        A: Like B, a square matrix of up to 2,048 rows. It may be asymmetric, with a diagonal and negative entries.
        seconds: Turned into a count of steps that takes a core about this long. No clock is read, so results repeat.
    """
    return _core.quadratic_assignment(A=_matrix(A, "A"), B=_matrix(B, "B"), seconds=seconds, seed=seed)


def _matrix(values: Any, name: str) -> NDArray[np.float64]:
    sparse = hasattr(values, "toarray")
    matrix: Any = values if sparse else as_array(values, name)
    if len(matrix.shape) != 2 or matrix.shape[0] != matrix.shape[1]:
        raise Error(f"{name} must be a square matrix, not of shape {matrix.shape}")
    if matrix.shape[0] > _core.max_assignment_size:
        raise Error(f"{name} can have at most {_core.max_assignment_size} rows, not {matrix.shape[0]}")
    return real_array(matrix.toarray() if sparse else matrix, name)
