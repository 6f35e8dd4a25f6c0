from collections.abc import Iterable
from typing import SupportsIndex

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._error import warn
from ._record import Record
from ._types import File


class MeshAxis(Record):
    """One axis of a mesh.

    Attributes:
        fabric: chip_x, chip_y, chip_z or core.
        geometry: linear_ring, closed_ring, torus or point_to_point.
        wired: Real links are known to join all its neighbours.
    """

    fabric: str
    size: int
    geometry: str
    wired: bool


class CorePlacement(Record):
    """A core's place in the given list, its id, its chip, and its number on that chip."""

    input_index: int
    nc_id: int
    chip: int
    core: int


class Mesh(Record):
    """The logical mesh over an AWS Neuron instance's visible cores.

    Attributes:
        family: Such as "trn2", as `size` is "48xlarge"; or "unknown".
        core_ids: "physical", or "logical" if `lnc` is 2.
        inter_chip: Such as "torus2d(4x4)".
        axes: Their sizes multiply to the number of cores.
        placements: By chip, then core. They fill the axes, the last one fastest.
    """

    family: str
    size: str
    chips: int
    cores_per_chip: int
    lnc: int
    core_ids: str
    inter_chip: str
    axes: list[MeshAxis]
    placements: list[CorePlacement]
    warnings: list[str]

    def rank_array(self) -> NDArray[np.int64]:
        """Each core's place in the given list, with a dimension for each of `axes`."""
        ranks = np.array([core.input_index for core in self.placements], np.int64)
        return ranks.reshape([axis.size for axis in self.axes])


def mesh(
    instance: File,
    cores: str | Iterable[SupportsIndex] | None = None,
    *,
    lnc: int | None = None,
    cores_per_chip: int | None = None,
) -> Mesh:
    """Lay out NeuronCores as the mesh that a program shards over.

    >>> mesh("trn1.32xlarge", range(32)).inter_chip
    'torus2d(4x4)'

    Args:
        instance: An instance type, a file with the output of neuron-ls, "-" for standard input, or "local".
        cores: Ids, or a text such as "0-7,16-23". By default NEURON_RT_VISIBLE_CORES, or else all that are listed.
        lnc: Physical cores to an id, 1 or 2.
        cores_per_chip: The physical cores on a chip of an unknown family.
    """
    found: Mesh = _core.mesh(**locals())
    warn(found.warnings)
    return found
