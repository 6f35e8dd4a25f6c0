"""What the parameters take."""

from collections.abc import Iterable
from os import PathLike
from typing import SupportsIndex, TypeAlias

File: TypeAlias = str | PathLike[str]
#: Bytes, or a text such as "1GiB".
Size: TypeAlias = SupportsIndex | float | str
#: Bytes per second, or a text such as "400Gb/s".
Rate: TypeAlias = float | str
#: Seconds, or a text such as "2us".
Time: TypeAlias = float | str
#: An id or an ordinal.
Device: TypeAlias = str | SupportsIndex
#: Ids and ordinals, or one text such as "0-3,6".
Devices: TypeAlias = str | Iterable[Device]
