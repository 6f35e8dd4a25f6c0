"""rank_file.py TOPOPLAN MPIRUN: has Open MPI 4 or 5 map rank files onto made-up machines, and checks the bindings.

It needs hwloc's commands. Exit status 77 means that it cannot run.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

SKIPPED = 77
TOPOPLAN, MPIRUN = sys.argv[1:]


def machine(shape, threads):
    """In hwloc's synthetic form, with Linux's numbers for the threads in hwloc's order."""
    return f"{shape}(indexes={','.join(map(str, threads))})"


SIBLINGS_LAST = [core + 16 * thread for core in range(16) for thread in range(2)]
ALTERNATING = [socket + 2 * core + 16 * thread for socket in range(2) for core in range(8) for thread in range(2)]
# Each with whether Linux's numbers alone tell where the cores are.
MACHINES = {
    machine("pack:2 numa:1 core:8 pu:2", SIBLINGS_LAST): True,
    machine("pack:2 numa:2 core:4 pu:2", SIBLINGS_LAST): True,
    machine("pack:2 numa:1 core:8 pu:2", ALTERNATING): True,
    "pack:2 numa:1 core:8 pu:2": True,
    "pack:2 numa:1 core:8 pu:1": True,
    "pack:2 numa:2 core:4 pu:2": False,
    "pack:1 numa:1 core:4 pu:2": False,
}


def run(*words, **environment):
    done = subprocess.run(words, env=os.environ | environment, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, f"{words}: {done.stdout}{done.stderr}"
    return done.stdout


def numbers(runs):
    return {number for run in runs for number in range(int(run.split("-")[0]), int(run.split("-")[-1]) + 1)}


def with_gpus(box, each, keep_slots):
    nodes = [node | {"host": "localhost"} for node in box["nodes"]]
    links = list(box["links"])
    for cpu in list(nodes):
        if not keep_slots:
            cpu.pop("slot")
        for number in range(each):
            nodes.append({"id": f"{cpu['id']}gpu{number}", "kind": "cuda", "host": "localhost"})
            links.append({"from": nodes[-1]["id"], "to": cpu["id"], "kind": "pcie", "bandwidth": 1e10})
    return box | {"nodes": nodes, "links": links}


def bindings(version):
    """The threads of each rank."""
    options = re.search(rf"# Open MPI {version}: mpirun (.*) PROGRAM", Path("ranks").read_text())[1]
    words = [MPIRUN, *options.replace("THIS_FILE", "ranks").split(), "--display-map", "true"]
    found = {}
    for rank, bound in re.findall(r"rank: (\d+) Bound: (.*)", run(*words, HWLOC_XMLFILE="box.xml")):
        cores = numbers(",".join(re.findall(r"core[ :]L?([\d,-]+)", bound)).split(",")) if "core" in bound else None
        where = [f"core:{core}" for core in cores] if cores else ["all"]
        found[int(rank)] = numbers(run("hwloc-calc", "-i", "box.xml", "--po", "-I", "pu", *where).split(","))
    return [found[rank] for rank in range(len(found))]


def check(version, box, each, keep_slots, bound):
    Path("box.json").write_text(json.dumps(with_gpus(box, each, keep_slots)))
    count = each * len(box["nodes"])
    ranks = json.loads(run(TOPOPLAN, "place", "box.json", "--parallel", f"tp={count}", "--rankfile", "ranks", "--json"))
    threads = bindings(version)
    text = Path("ranks").read_text()
    assert len(threads) == count, text
    if bound:
        assert "overload" not in text, text
        assert sum(map(len, threads)) == len(set().union(*threads)), text
        for rank, own in zip(ranks["ranks"], threads, strict=True):
            near = numbers(rank["cores"].split(","))
            assert own <= near, (text, own)
            assert len(own) * each * (1 if keep_slots or each == 1 else 2) >= len(near), (text, own)


def main():
    version = re.search(r"\((?:Open MPI|OpenRTE)\) ([45])\.", run(MPIRUN, "--version"))
    if not version or not shutil.which("lstopo-no-graphics"):
        print("skipped: this needs Open MPI 4 or 5, and hwloc's commands")
        return SKIPPED
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for description, inferred in MACHINES.items():
            run("lstopo-no-graphics", "-f", "-i", description, "box.xml")
            box = json.loads(run(TOPOPLAN, "export", "box.xml"))
            for each, keep_slots in ((1, True), (2, True), (2, False)):
                print(description, each, keep_slots, flush=True)
                check(version[1], box, each, keep_slots, keep_slots or inferred)
    return 0


if __name__ == "__main__":
    sys.exit(main())
