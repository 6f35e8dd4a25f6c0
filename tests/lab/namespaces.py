"""Builds a network out of Linux namespaces with rate-limited links, and runs Open MPI ranks on its hosts.

No address exists outside the namespaces, so no traffic leaves them.
"""

import json
import os
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from lab.networks import Network, Wire

SKIPPED = 77
RUN_LIMIT_SECONDS = 240
MPI_SETTINGS = {
    "plm_rsh_agent": str(Path(__file__).with_name("enter-host")),
    "plm_rsh_no_tree_spawn": "1",
    "if_base_do_not_resolve": "1",
    "rtc": "^hwloc",
    "pml": "ob1",
    "btl": "tcp,self",
    "btl_tcp_if_include": "port",
    "oob_tcp_if_include": "port",
    "mpi_yield_when_idle": "1",  # There are usually more ranks than cores.
}


@dataclass(frozen=True)
class Lab:
    prefix: str

    def mpirun(self, hosts: Sequence[str], *command: str | Path) -> str:
        """One rank on each host, in this order. Returns what they print."""
        settings = [word for pair in MPI_SETTINGS.items() for word in ("--mca", *pair)]
        launcher = ["timeout", str(RUN_LIMIT_SECONDS), "mpirun", "--allow-run-as-root", "--bind-to", "none"]
        on_first_host = ["ip", "netns", "exec", self.prefix + hosts[0], "unshare", "--uts"]
        named = ["sh", "-c", 'hostname "$0" && exec "$@"', hosts[0]]
        return subprocess.run(
            [*on_first_host, *named, *launcher, "--host", ",".join(hosts), *settings, *command],
            env={**os.environ, "LAB_PREFIX": self.prefix},
            check=True,
            stdout=subprocess.PIPE,
            text=True,
        ).stdout

    def trunk_bytes(self, number: int) -> int:
        """What the kernel has sent over a trunk so far, headers included, in the busier direction."""
        shown = subprocess.check_output(
            ["ip", "-n", self.prefix + "fabric", "-s", "-j", "link", "show", f"rise{number}"]
        )
        counters = json.loads(shown)[0]["stats64"]
        return int(max(counters["rx"]["bytes"], counters["tx"]["bytes"]))


def available() -> bool:
    """Says why if it is not."""
    if os.geteuid() == 0 and shutil.which("tc") and subprocess.run(["unshare", "--net", "true"]).returncode == 0:
        return True
    print("skipped: this needs root, iproute2 and network namespaces")
    return False


def configure(tool: str, namespace: str, words: str) -> None:
    subprocess.run([tool, "-n", namespace, *words.split()], check=True)


def switch_on(namespace: str, device: str, wire: Wire, bridge: str | None) -> None:
    configure("ip", namespace, f"link set {device} up" + (f" master {bridge}" if bridge else ""))
    configure("tc", namespace, f"qdisc add dev {device} root tbf rate {wire.megabits}mbit burst 128k latency 200ms")


@contextmanager
def built(network: Network) -> Iterator[Lab]:
    lab = Lab(f"topoplan{os.getpid()}-")
    fabric = lab.prefix + "fabric"
    with ExitStack() as undo:
        for namespace in [fabric] + [lab.prefix + host for host in network.hosts()]:
            subprocess.run(["ip", "netns", "add", namespace], check=True)
            undo.callback(subprocess.run, ["ip", "netns", "delete", namespace], check=False)
        for switch in network.switches:
            configure("ip", fabric, f"link add {switch} up type bridge")
        for number, trunk in enumerate(network.trunks):
            configure("ip", fabric, f"link add rise{number} type veth peer name fall{number}")
            switch_on(fabric, f"rise{number}", trunk, trunk.lower)
            switch_on(fabric, f"fall{number}", trunk, trunk.upper)
        for number, port in enumerate(network.ports, start=1):
            host = lab.prefix + port.lower
            configure("ip", fabric, f"link add slot{number} type veth peer name port netns {host}")
            configure("ip", host, f"address add 10.88.0.{number}/24 dev port")
            configure("ip", host, "link set lo up")
            switch_on(fabric, f"slot{number}", port, port.upper)
            switch_on(host, "port", port, None)
        yield lab
