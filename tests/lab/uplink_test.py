"""The kernel's own counters show that a preloaded allreduce crosses the link between two racks once in each direction.

Usage: python3 -m lab.uplink_test TIME_MPI LIBTOPOPLAN_MPI
"""

import json
import sys
import tempfile

from lab.namespaces import SKIPPED, available, built
from lab.networks import NETWORKS

SIZE = 4 << 20


def main(program, library):
    if not available():
        return SKIPPED
    network = NETWORKS[0]
    with tempfile.NamedTemporaryFile("w") as topology, built(network) as lab:
        json.dump(network.topology(), topology)
        topology.flush()

        def crossings(*launcher_words):
            """Of one call. The difference of two runs leaves out what starting the job and planning cost."""
            sent = []
            for repeats in ("1", "2"):
                before = lab.trunk_bytes(0)
                lab.mpirun(network.hosts(interleaved=True), *launcher_words, program, str(SIZE), repeats, "allreduce")
                sent.append(lab.trunk_bytes(0) - before)
            return (sent[1] - sent[0]) / SIZE

        plain = crossings()
        planned = crossings("-x", f"LD_PRELOAD={library}", "-x", f"TOPOPLAN_TOPOLOGY={topology.name}")
    print(f"the message crossed {plain:.2f} times under plain MPI, and {planned:.2f} times preloaded")
    return 0 if 0.95 < planned < 1.2 and plain > 1.5 else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
