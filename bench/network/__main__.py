"""Times an unmodified MPI program on rate-limited networks, alone and with libtopoplan-mpi.so. Needs root."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from lab.namespaces import Lab, built
from lab.networks import NETWORKS, Network

COLLECTIVES = ("allreduce", "allgather", "reducescatter", "broadcast", "reduce", "alltoall")


@dataclass(frozen=True)
class Bench:
    build: Path
    scratch: Path
    size: int
    repeats: int

    def size_for(self, hosts: int) -> str:
        return str(self.size - self.size % (4 * hosts))

    def limit(self, topology: Path, collective: str, hosts: list[str]) -> float:
        arguments = [collective, self.size_for(len(hosts)), "--devices", ",".join(hosts), "--json"]
        plan = subprocess.check_output([self.build / "bin/topoplan", "plan", topology, *arguments])
        return float(json.loads(plan)["limit_seconds"])

    def times(self, lab: Lab, hosts: list[str], topology: Path | None) -> dict[str, float]:
        preload = ["-x", f"LD_PRELOAD={self.build}/lib/libtopoplan-mpi.so", "-x", f"TOPOPLAN_TOPOLOGY={topology}"]
        program = [str(self.scratch / "time_mpi"), self.size_for(len(hosts)), str(self.repeats)]
        lines = lab.mpirun(hosts, *(preload if topology else []), *program).splitlines()
        return {name: float(seconds) for name, seconds in map(str.split, lines)}

    def report(self, network: Network) -> None:
        described, measured = self.scratch / "described.json", self.scratch / "measured.json"
        described.write_text(json.dumps(network.topology()))
        print(f"\n### `{network.name}`, {len(network.ports)} hosts: measured time over the limit\n")
        print_row("Ranks", "Run", *COLLECTIVES)
        print_row(*["---"] * (2 + len(COLLECTIVES)))
        with built(network) as lab:
            lab.mpirun(network.hosts(), self.build / "bin/topoplan", "measure", "-o", measured)
            for order, interleaved in (("by rack", False), ("interleaved", True)):
                hosts = network.hosts(interleaved)
                limits = {collective: self.limit(described, collective, hosts) for collective in COLLECTIVES}
                for run, topology in (("Open MPI", None), ("preloaded", described), ("from `measure`", measured)):
                    times = self.times(lab, hosts, topology)
                    print_row(order, run, *(f"{times[name] / limits[name]:.2f}" for name in COLLECTIVES))


def print_row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench network", description=__doc__)
    parser.add_argument("--network", choices=[network.name for network in NETWORKS], help="only this one")
    parser.add_argument("--mebibytes", type=int, default=8, help="the size of each collective (default 8)")
    parser.add_argument("--repeats", type=int, default=3, help="timed calls of each collective (default 3)")
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[2] / "build", help="the build to measure")
    options = parser.parse_args()
    if options.mebibytes < 1 or options.repeats < 1:
        parser.error("--mebibytes and --repeats must be at least 1")
    if os.geteuid() != 0:
        parser.error("making network namespaces needs root")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options.build.resolve(), Path(scratch), options.mebibytes << 20, options.repeats)
        try:
            source = Path(__file__).parents[2] / "tests/lab/time_mpi.cpp"
            subprocess.run(["mpicxx", "-O2", source, "-o", bench.scratch / "time_mpi"], check=True)
            for network in NETWORKS:
                if options.network in (None, network.name):
                    bench.report(network)
        except (subprocess.CalledProcessError, FileNotFoundError) as error:
            sys.exit(f"error: {error}")


main()
