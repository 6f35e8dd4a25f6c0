"""Fit predict's constants, and measure its error with each system left out in turn. Exits 1 if it misses a target."""

import argparse
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from .sweeps import WHOLE_SWEEP, Point, fit, read_points

ROOT = Path(__file__).parents[2]
ONE_NODE_TARGET = 0.12
SEVERAL_NODES_TARGET = 0.20
TAIL = 0.05  # The share of measurements to leave outside the range, on each side.
LARGE = 2**27

FITTED_HEADER = """\
// Written by `./dev bench prediction --write`. What it does not set keeps its prior.
#pragma once

#include "advise/predict/constants.hpp"

namespace topoplan::advise::prediction {{

constexpr Constants fitted_constants() {{
  Constants constants;
{}  return constants;
}}

}}  // namespace topoplan::advise::prediction
"""


def weights(points: list[Point]) -> list[float]:
    counts = Counter(point.system for point in points)
    return [1 / max(counts[point.system], WHOLE_SWEEP) for point in points]


def quantile(points: list[Point], value: Callable[[Point], float], share: float) -> float:
    """Weighted by system."""
    ranked = sorted(zip(map(value, points), weights(points), strict=True))
    left = share * sum(weight for _, weight in ranked)
    return next(figure for figure, weight in ranked if (left := left - weight) <= 0)


def median_error(points: list[Point]) -> float:
    return quantile(points, lambda point: abs(point.left_out / point.measured - 1), 0.5)


def spreads(points: list[Point]) -> dict[str, tuple[float, float]]:
    def tail(name: str, share: float) -> float:
        own = [point for point in points if point.spread == name]
        return quantile(own, lambda point: point.measured / point.left_out, share)

    return {name: (tail(name, TAIL), tail(name, 1 - TAIL)) for name in sorted({point.spread for point in points})}


def print_errors(points: list[Point]) -> None:
    """Each system is held against the range that the other systems' errors give."""
    systems = sorted({point.system for point in points})
    ranges = {system: spreads([point for point in points if point.system != system]) for system in systems}

    def in_range(point: Point) -> bool:
        low, high = ranges[point.system][point.spread]
        return low <= point.measured / point.left_out <= high

    def print_row(name: str, own: list[Point]) -> None:
        large = [point for point in own if point.size >= LARGE]
        held = sum(weight for point, weight in zip(own, weights(own), strict=True) if in_range(point))
        in_fit = quantile(own, lambda point: abs(point.fitted / point.measured - 1), 0.5)
        print(
            f"| {name} | {len(own)} | {in_fit:.1%} | {median_error(own):.1%} | {median_error(large):.1%} "
            f"| {held / sum(weights(own)):.0%} |"
        )

    for title, several in (("One node", False), ("Several nodes", True)):
        group = [point for point in points if (point.nodes > 1) == several]
        print(f"| {title} | Points | In the fit | Left out | Left out, from 128 MiB | In range |\n{'|---' * 6}|")
        for system in sorted({point.system for point in group}):
            print_row(system, [point for point in group if point.system == system])
        print_row("**All**", group)
        print()


def print_sweeps(points: list[Point]) -> None:
    for sweep in dict.fromkeys(point.sweep for point in points):
        print(sweep, *(f"{100 * (p.fitted / p.measured - 1):.0f}" for p in points if p.sweep == sweep))


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench prediction", description=__doc__)
    parser.add_argument("--write", action="store_true", help="write the constants to src/advise/predict/fitted.hpp")
    parser.add_argument("--sweeps", action="store_true", help="also print the fit's error in %% at each size")
    parser.add_argument("--programs", type=Path, metavar="DIR", help="where topoplan and fit-prediction are built")
    options = parser.parse_args()

    folder = Path(os.environ.get("TOPOPLAN_SHARED_DIR", "")) / "data/nccl-tests"
    if not (folder / "measured.csv").is_file():
        parser.error("set TOPOPLAN_SHARED_DIR to the folder that holds data/nccl-tests/measured.csv")
    if not options.programs:
        subprocess.run(["ninja", "-C", ROOT / "build", "fit-prediction"], stdout=sys.stderr, check=True)

    points = read_points(folder)
    constants = fit(points, (options.programs or ROOT / "build/bin").resolve())
    constants |= {name: f"{{{low:.3g}, {high:.3g}}}" for name, (low, high) in spreads(points).items()}
    if options.write:
        lines = "".join(f"  constants.{name} = {value};\n" for name, value in constants.items())
        (ROOT / "src/advise/predict/fitted.hpp").write_text(FITTED_HEADER.format(lines))
    if options.sweeps:
        print_sweeps(points)
    print_errors(points)
    one = median_error([point for point in points if point.nodes == 1])
    several = median_error([point for point in points if point.nodes > 1])
    print(f"Targets, left out: {ONE_NODE_TARGET:.0%} on one node and {SEVERAL_NODES_TARGET:.0%} on several")
    return 0 if one <= ONE_NODE_TARGET and several <= SEVERAL_NODES_TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
