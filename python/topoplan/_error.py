class Error(ValueError):
    """Bad input or an impossible request. The message names the cause."""


class TopologyWarning(UserWarning):
    """Something about a topology had to be assumed, or was left out."""
