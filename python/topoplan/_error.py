import sys
import warnings
from collections.abc import Iterable


class Error(ValueError):
    """Bad input or an impossible request. The message names the cause."""

    __module__ = "topoplan"


class TopologyWarning(UserWarning):
    """Something had to be assumed, or was left out."""

    __module__ = "topoplan"


def warn(messages: Iterable[str]) -> None:
    """Warn at the line outside this package that called it."""
    level = 1
    frame = sys._getframe()
    while frame.f_back is not None and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
        level += 1
    for message in messages:
        warnings.warn(message, TopologyWarning, stacklevel=level)
