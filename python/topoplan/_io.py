from . import _core
from ._topology import Topology
from ._types import File


def load(source: File) -> Topology:
    """Read a file in any supported format, "-", "local", a preset such as "dgx-h100" or a generator."""
    return _core.load(
        source=source, gpu=None, pcie_generation=None, nvlink=None, network_bandwidth=None, topology_name=None
    )
