"""Four pairs of hosts, each with one host in either rack, run a collective at once over the racks' one link."""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lab.namespaces import Lab
from lab.networks import NETWORKS

RACKS = NETWORKS[0]


def run_in_pairs(lab: Lab, topoplan: str | Path, words: Sequence[str]) -> dict[str, Any]:
    """The last row of `topoplan run`. `words` start with the collective and the size."""
    with tempfile.NamedTemporaryFile("w") as topology:
        json.dump(RACKS.topology(), topology)
        topology.flush()
        printed = lab.mpirun(RACKS.hosts(), topoplan, "run", topology.name, *words, "--groups", "mod:4", "--json")
    row: dict[str, Any] = json.loads(printed)["results"][-1]
    return row
