"""Reads the published sweeps, and has the library's own model fitted to them."""

import csv
import json
import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from .machines import MACHINES

# Against a prior's weight of 1. A system's points are far from independent, so together they count as only a few.
SYSTEM_WEIGHT = 8
# A system with fewer points than a whole sweep counts for less.
WHOLE_SWEEP = 25
# These run other kernels, or launch them in another way, than the model describes.
UNMODELLED = ("symmetric registration", "CUDA graph")


@dataclass
class Point:
    system: str
    sweep: str
    nodes: int
    request: str
    size: int
    measured: float
    fitted: float = 0
    left_out: float = 0
    spread: str = ""


def request_of(row: dict[str, str], launch: str) -> str:
    settings = dict(setting.partition("=")[::2] for setting in row["forced_settings"].split(";"))
    # Before NCCL_ALGO, this was the way to switch trees off.
    algorithm = "ring" if settings.get("NCCL_TREE_THRESHOLD") == "0" else settings.get("NCCL_ALGO", "-")
    style = "one-thread" if launch.startswith("one thread") else "per-gpu"
    return f"{row['gpus_per_node']} {row['collective']} {algorithm} {settings.get('NCCL_PROTO', '-')} {style}"


def read_points(folder: Path) -> list[Point]:
    sweeps = csv.DictReader((folder / "sweeps.tsv").read_text().splitlines(), delimiter="\t")
    launch = {sweep["sweep_id"]: sweep["launch"] for sweep in sweeps if sweep["status"] == "healthy"}
    return [
        Point(
            row["system"],
            row["sweep_id"],
            int(row["nodes"]),
            request_of(row, launch[row["sweep_id"]]),
            int(row["bytes"]),
            float(row["time_us"]),
        )
        for row in csv.DictReader((folder / "measured.csv").read_text().splitlines())
        if row["sweep_id"] in launch and not row["forced_settings"].startswith(UNMODELLED)
    ]


def fit(points: list[Point], programs: Path) -> dict[str, str]:
    """Returns the constants, and fills in each point's predictions."""
    counts = Counter(point.system for point in points)
    lines = "".join(
        f"{point.system} {point.system}.json {point.nodes} {point.request} {point.size} {point.measured} "
        f"{SYSTEM_WEIGHT / max(counts[point.system], WHOLE_SWEEP)}\n"
        for point in points
    )
    with tempfile.TemporaryDirectory() as folder:
        for system in counts:
            Path(folder, f"{system}.json").write_text(json.dumps(MACHINES[system].topology(programs / "topoplan")))
        command = [programs / "fit-prediction"]
        output = subprocess.run(command, input=lines, stdout=subprocess.PIPE, text=True, cwd=folder, check=True).stdout
    rows = [line.split() for line in output.splitlines()]
    for point, row in zip(points, (row for row in rows if row[0] == "point"), strict=True):
        point.fitted, point.left_out, point.spread = float(row[1]), float(row[2]), row[3]
    return {row[1]: row[2] for row in rows if row[0] == "constant"}
