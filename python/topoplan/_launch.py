from . import _core
from ._record import Record
from ._types import Devices, TopologyLike


class LaunchRank(Record):
    """Where one rank runs. What is unknown is None.

    Attributes:
        nic: The id of the working NIC fewest links away; equally near ones take turns.
        nic_name: Such as "mlx5_2".
        cores: Of the nearest CPU, such as "0-15,32-47".
    """

    host: str | None
    local_rank: int
    nic: str | None
    nic_name: str | None
    cores: str | None


class LaunchHost(Record):
    """After `environment`, such as "CUDA_VISIBLE_DEVICES=2,0", local rank i has device i. It may be unknown."""

    host: str | None
    environment: str | None


class Launch:
    """What launchers need to start rank i on `devices[i]`.

    Attributes:
        ranks: One for each device.
        hosts: In the order of their first ranks.
    """

    ranks: list[LaunchRank]
    hosts: list[LaunchHost]

    def __init__(self, topology: TopologyLike, devices: Devices) -> None:
        topology = _core.copy(topology=topology)
        self._job = {"topology": topology, "devices": _core.job_ranks(topology=topology, ranks=devices)}
        _core.fill_launch(self=self, **self._job)

    def slurm_host_file(self) -> str:
        """For SLURM_HOSTFILE with `srun --distribution=arbitrary`."""
        return _core.slurm_host_file(**self._job)

    def rank_file(self) -> str:
        """For Open MPI 4 and 5. Its first lines give the commands."""
        return _core.rank_file(**self._job)

    def environment_script(self) -> str:
        """For each rank's shell to source. It exports the visible devices, the nearest NIC and the nearest cores."""
        return _core.environment_script(**self._job)

    def __repr__(self) -> str:
        return f"<Launch: ranks: {len(self.ranks)}, hosts: {len(self.hosts)}>"
