"""Large, uneven and damaged clusters: how long planning takes, and how near the limit it comes."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from .quality import Judge
from .report import Figure, print_table, span
from .speed import MIB, cost_of
from .tools import JUDGES, ProgramError, Tools, run

COLLECTIVES = ("allreduce", "allgather", "reducescatter", "alltoall")
GPUS_PER_HOST = 8
DEAD_PER_MILLE = 20
# Each leaves its last pod of 32 partly filled.
SECONDS_BY_HOSTS = {250: 0.5, 2040: 2, 12500: 6}


def audited(judge: Judge, name: str, topology: Path, collective: str, ranks: int, repeats: int) -> list[Figure]:
    tools = judge.tools
    size = str((64 << 30) // ranks * ranks)
    cost = cost_of(tools, repeats, topology, collective, size)
    loads, share, sampled = tools.scratch / "loads.csv", tools.scratch / "share.json", f"gpu{ranks // 3}"
    plan = tools.plan(topology, collective, size, "--loads", loads, "--schedule", share, "--share", sampled).output
    verdict = run(sys.executable, JUDGES / "audit.py", topology, loads, share, sampled).output
    quality = [
        Figure("seconds / floor", plan["seconds"] / verdict["floor"], most=1.10),
        Figure("load / floor", verdict["load"] / verdict["floor"], most=1.03),
        Figure("depth", plan["depth"], most=16 if collective == "allreduce" else 8, style="d"),
    ]
    return [
        Figure("CPU", cost.seconds, most=SECONDS_BY_HOSTS[ranks // GPUS_PER_HOST], style=".2f"),
        Figure("memory", cost.mebibytes, most=1024, style=".0f"),
        *judge.hold(f"{name} {collective}", quality),
    ]


def measure_pods(judge: Judge, seed: int, repeats: int) -> None:
    rows: list[list[object]] = []
    for hosts, most_seconds in SECONDS_BY_HOSTS.items():
        for oversubscription in (1, 2):
            name = f"pods {hosts} {DEAD_PER_MILLE} {seed} 32 16 {oversubscription}"
            print(f"auditing {name}", file=sys.stderr)
            topology, ranks = judge.tools.write_fabric(name), hosts * GPUS_PER_HOST
            try:
                figures = [audited(judge, name, topology, collective, ranks, repeats) for collective in COLLECTIVES]
            except ProgramError as error:
                judge.miss(f"{name}: {error}")
                continue
            worst = [span(column) for column in zip(*figures, strict=True)]
            rows.append([f"{ranks:,}", f"{oversubscription}:1", *worst, f"{most_seconds:g} s"])
    header = ["GPUs", "Uplinks", "CPU, s", "Peak, MiB", "seconds / floor", "load / floor", "Depth", "CPU target"]
    print_table("Pods with 2% of their links dead, worst of four collectives at 64 GiB", header, rows)


def measure_cases(judge: Judge, repeats: int) -> None:
    usual = ("allreduce", "allgather", "alltoall")
    cases: list[tuple[str, list[str], Sequence[str], float, float]] = [
        ("gb200-nvl72, 72 trays", ["gb200-nvl72", "--nodes", "72"], usual, 2, 85),
        ("256 dgx-h100, one NIC gone", ["dgx-h100", "--nodes", "256", "--without", "node3/nic0"], usual, 1, 90),
        ("160 dgx-h100, one GPU gone", ["dgx-h100", "--nodes", "160", "--without", "node3/gpu2"], usual, 1, 90),
        ("128 dgx-h100", ["dgx-h100", "--nodes", "128"], ("broadcast", "reduce"), 0.5, 90),
    ]
    # This fabric is other people's capture, so it is not in the project.
    if shared := os.environ.get("TOPOPLAN_SHARED_DIR"):
        hosts = Path(shared, "cases/ndr-gpu-hosts.txt").read_text().strip()
        ndr = [f"{shared}/data/topologies/slurm/ibnetdiscover-ndr-large.txt", "--hosts", hosts, "--with"]
        cases[:0] = [
            ("A real NDR fabric with dgx-h100 hosts", [*ndr, "dgx-h100"], usual, 2, 92),
            ("The same with gb200-nvl72 trays", [*ndr, "gb200-nvl72"], usual, 2, 85),
        ]
    rows: list[list[object]] = []
    for name, (topology, *options), collectives, most_seconds, least_share in cases:
        costs = [cost_of(judge.tools, repeats, topology, collective, "16GiB", *options) for collective in collectives]
        seconds = Figure("CPU", max(cost.seconds for cost in costs), most=most_seconds, style=".2f")
        share = Figure("% of limit", min(cost.percent_of_limit for cost in costs), least=least_share, style=".1f")
        judge.hold(name, [share])
        rows.append([name, ", ".join(collectives), seconds, share, f"{most_seconds:g} s, {least_share:g}%"])
    print_table(
        "Other clusters at 16 GiB, worst case", ["Topology", "Collectives", "CPU, s", "% of limit", "Target"], rows
    )


def measure_growth(tools: Tools, repeats: int) -> None:
    rows: list[list[object]] = []
    for command, *options in (["ring"], ["pick", "4096"], ["export", "--format", "nccl-topo"]):
        small, large = (
            median(
                run(tools.topoplan, command, "dgx-h100", *options, "--nodes", nodes, parse=False).cpu_seconds
                for _ in range(repeats)
            )
            for nodes in ("1250", "12500")
        )
        growth = Figure("growth", large / small, most=15, style=".1f")
        rows.append([f"`{' '.join([command, *options])}`", f"{small:.2f}", f"{large:.2f}", growth])
    print_table("Other commands on dgx-h100, CPU seconds", ["Command", "10,000 GPUs", "100,000 GPUs", "Growth"], rows)

    rows = []
    schedule = tools.scratch / "schedule.json"
    for nodes in ("32", "128"):
        plan = tools.plan("dgx-h100", "allreduce", "1GiB", "--nodes", nodes, "--schedule", schedule).output
        check = run(tools.topoplan, "verify", "dgx-h100", schedule, "--nodes", nodes, "--json")
        cost = [f"{check.cpu_seconds:.1f}", f"{check.peak_bytes / MIB:.0f}"]
        rows.append(
            [f"{plan['ranks']:,}", f"{plan['steps']:,}", *cost, f"{plan['seconds'] / check.output['seconds']:.3f}"]
        )
    header = ["GPUs", "Steps", "CPU, s", "Peak, MiB", "Planned / simulated time"]
    print_table("`verify` of a 1 GiB allreduce on dgx-h100", header, rows)


def measure(tools: Tools, seed: int, repeats: int) -> list[str]:
    """Returns the misses of quality."""
    judge = Judge(tools)
    measure_pods(judge, seed, repeats)
    measure_cases(judge, repeats)
    measure_growth(tools, repeats)
    return judge.misses
