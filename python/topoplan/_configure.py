from . import _core
from ._error import warn
from ._record import Record
from ._types import Devices, File, TopologyLike


class Configuration(Record):
    """A file's text, and what was made up, rounded or left out. Each of those is a TopologyWarning too."""

    text: str
    warnings: list[str]

    def __str__(self) -> str:
        return self.text


def nccl_topology(topology: TopologyLike) -> Configuration:
    """An NCCL_TOPO_FILE, or RCCL's for AMD's GPUs. It describes one host, so a cluster's must be alike."""
    return _warned(_core.nccl_topology(**locals()))


def nccl_environment(
    topology: TopologyLike, ranks: Devices | None = None, *, topology_file: File | None = None
) -> Configuration:
    """A shell script that exports the NCCL variables worth setting, with `topology_file` as NCCL_TOPO_FILE."""
    return _warned(_core.nccl_environment(**locals()))


def slurm_topology(topology: TopologyLike) -> Configuration:
    """A topology.conf for Slurm's topology/tree: the network's switches."""
    return _warned(_core.slurm_topology(**locals()))


def slurm_blocks(topology: TopologyLike) -> Configuration:
    """A topology.conf for Slurm's topology/block: the groups of hosts that NVLink, or the like, joins."""
    return _warned(_core.slurm_blocks(**locals()))


def _warned(file: Configuration) -> Configuration:
    warn(file.warnings)
    return file
