"""Measure the speed and the quality of `topoplan plan`. Exits 1 if a quality figure misses its target."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from . import clusters, experts, groups, quality, speed
from .tools import ProgramError, Tools


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench planning", description=__doc__)
    built = Path(__file__).parents[2] / "build/bin/topoplan"
    parser.add_argument("--topoplan", type=Path, default=built, metavar="PATH", help="the command to measure")
    parser.add_argument(
        "--only", choices=["speed", "clusters", "experts", "groups", "quality", "irregular"], help="run one part"
    )
    parser.add_argument("--seeds", type=int, default=4, metavar="N", help="how many irregular fabrics (default 4)")
    parser.add_argument("--first-seed", type=int, default=0, metavar="N", help="the first, also of the pods")
    parser.add_argument("--repeats", type=int, default=5, metavar="N", help="runs of each timed command (default 5)")
    options = parser.parse_args()

    if not options.topoplan.is_file() or not os.access(options.topoplan, os.X_OK):
        parser.error(f"{options.topoplan} is not a program")
    if min(options.seeds, options.repeats) < 1:
        parser.error("--seeds and --repeats must be at least 1")

    misses: list[str] = []
    with tempfile.TemporaryDirectory() as scratch:
        tools = Tools(options.topoplan.resolve(), Path(scratch))
        if options.only in (None, "speed"):
            speed.measure(tools, options.repeats)
        if options.only in (None, "clusters"):
            misses += clusters.measure(tools, options.first_seed, options.repeats)
        if options.only in (None, "experts"):
            misses += experts.measure(tools, options.repeats)
        if options.only in (None, "groups"):
            misses += groups.measure(tools, options.repeats)
        if options.only in (None, "quality", "irregular"):
            seeds = range(options.first_seed, options.first_seed + options.seeds)
            misses += quality.measure(tools, seeds, regular=options.only != "irregular")
    for miss in misses:
        print(f"- Miss: {miss}")
    return 1 if misses else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except ProgramError as error:
        sys.exit(f"error: {error}")
