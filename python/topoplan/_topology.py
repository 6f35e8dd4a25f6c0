from . import _core


class Topology:
    """The physical graph of a machine or a cluster."""

    def __init__(self) -> None:
        self._snapshot = _core.Snapshot()
