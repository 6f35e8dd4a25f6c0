"""By the kernel's own counters, four groups put on the link between two racks what their joint limit counts on.

Usage: python3 -m lab.groups_test TOPOPLAN
"""

import sys

from lab.groups import RACKS, run_in_pairs
from lab.namespaces import SKIPPED, available, built


def main(topoplan):
    if not available():
        return SKIPPED
    sent = []
    with built(RACKS) as lab:
        for iterations in ("1", "2"):
            before = lab.trunk_bytes(0)
            row = run_in_pairs(lab, topoplan, ["allreduce", "1MiB", "--iterations", iterations])
            sent.append(lab.trunk_bytes(0) - before)
    # An iteration runs the plan once and MPI's own collective once, and between two ranks both send the same.
    busy = (sent[1] - sent[0]) / 2 / (RACKS.trunks[0].megabits * 125e3)
    print(f"the link was busy for {busy:.3f} s, and the limit is {row['limit_seconds']:.3f} s")
    return 0 if row["wrong"] == 0 and 0.95 < busy / row["limit_seconds"] < 1.2 else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
