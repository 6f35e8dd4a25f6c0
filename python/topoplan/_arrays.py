"""Arrays as C++ lays them out, and the way there from whatever NumPy takes. Nothing is rounded or wrapped silently."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._error import Error

REAL = np.dtype(np.float64)
INDEX = np.dtype(np.int64)
TRAFFIC = np.dtype([("from", "u4"), ("to", "u4"), ("bytes", "u8")])
STEP = np.dtype(
    [("offset", "u8"), ("bytes", "u8"), ("route", "u4"), ("reduce", "?"), ("with_previous", "?")], align=True
)
TRANSMISSION = np.dtype([("step", "u4"), ("from", "u4"), ("to", "u4"), ("start", "f8"), ("end", "f8")], align=True)


def as_array(values: object, name: str) -> NDArray[Any]:
    if np.ma.is_masked(values):
        raise Error(f"{name} has masked entries; fill them first")
    try:
        array = np.asarray(values)
    except ValueError:
        raise Error(f"the rows of {name} differ in length") from None
    if array.ndim == 0:
        raise TypeError(f"{name} must be an array or a sequence, not {type(values).__name__}")
    # Beside one text, NumPy would turn the numbers into texts too.
    return np.asarray(values, object) if array.dtype.kind == "U" else array


def real_array(values: object, name: str) -> NDArray[np.float64]:
    array = as_array(values, name)
    if array.dtype.kind == "O":
        text = any(entry is None or isinstance(entry, str | bytes) for entry in array.flat)
    else:
        # bfloat16 and the like are of kind V.
        text = array.dtype.kind not in "biufV" or array.dtype.names is not None
    if text:
        raise TypeError(f"{name} must hold real numbers, not {array.dtype.name}")
    try:
        return array.astype(REAL, copy=False)
    except OverflowError:
        raise Error(f"{name} holds a number that is too large") from None


def whole_array(values: object, name: str, most: int, in_bytes: bool) -> NDArray[np.uint64]:
    """Among bytes, texts such as "1GiB" count as sizes."""
    array = as_array(values, name)
    if array.dtype.kind == "O":
        if not in_bytes and (words := [cell for cell in array.flat if isinstance(cell, str) and not cell.isdecimal()]):
            raise Error(f"{name} must be numbers that count from 0, not {words[0]!r}")
        try:
            sizes = [_core.parse_bytes(text=entry) for entry in array.ravel().tolist()]
        except (Error, TypeError) as error:
            raise type(error)(name + str(error).removeprefix("text")) from None
        array = np.array(sizes, np.uint64).reshape(array.shape)
    elif array.dtype.kind not in "biu":
        array = real_array(array, name)
        if (broken := array[~np.isfinite(array) | (array != np.floor(array))]).size:
            raise Error(f"{name} must be whole numbers, not {broken[0]}")
    for extreme in (array.min(), array.max()) if array.size else ():
        if not 0 <= int(extreme) <= most:
            raise Error(f"{name} must be from 0 to {most}, not {extreme}")
    return array.astype(np.uint64)


def table(columns: list[Any], dtype: np.dtype[np.void], name: str) -> NDArray[np.void]:
    """Columns that are left out at the end hold zeros."""
    rows = np.zeros(len(columns[0]), dtype)
    for field, column in zip(dtype.names or (), columns, strict=False):
        most = 1 if dtype[field].kind == "b" else 2 ** (8 * dtype[field].itemsize) - 1
        rows[field] = whole_array(column, f"{name}'s '{field}'", most, field in ("offset", "bytes"))
    return rows


def step_array(steps: Any) -> NDArray[np.void]:
    if isinstance(steps, np.ndarray) and steps.dtype == STEP and steps.ndim == 1:
        return steps
    if isinstance(steps, np.ndarray) and steps.dtype.names is not None and steps.dtype.names != STEP.names:
        raise Error(f"the fields of steps must be {STEP.names}, not {steps.dtype.names}")
    rows = [tuple(row) for row in (steps.tolist() if isinstance(steps, np.ndarray) else steps)]
    if any(not 3 <= len(row) <= 5 for row in rows):
        raise Error("a step is (offset, bytes, route), and then optionally reduce and with_previous")
    columns = zip(*((*row, False, False)[:5] for row in rows), strict=True)
    return table(list(columns), STEP, "a step") if rows else np.zeros(0, STEP)


def block_array(blocks: Any) -> NDArray[np.void]:
    if columns := columns_by_name(blocks):
        return table(columns, TRAFFIC, "a block")
    rows = [tuple(row) for row in blocks]
    if any(len(row) != 3 for row in rows):
        raise Error("a block is (from, to, bytes)")
    return table(list(zip(*rows, strict=True)), TRAFFIC, "a block") if rows else np.zeros(0, TRAFFIC)


def columns_by_name(rows: Any) -> list[Any]:
    """From, to and bytes of a structured array or a data frame. Empty if it does not name them."""
    names = rows.dtype.names if isinstance(rows, np.ndarray) else getattr(rows, "columns", None)
    if names is None:
        return []
    if {"from", "to", "bytes"} <= set(names):
        return [rows["from"], rows["to"], rows["bytes"]]
    if all(isinstance(name, str) for name in names):
        raise Error(f"a table needs the columns from, to and bytes, not {', '.join(names)}")
    return []
