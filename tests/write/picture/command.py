"""The command under test, whose path is in TOPOPLAN_COMMAND, and input for it."""

import json
import os
import subprocess

HOSTILE = [
    "<script>",
    '"; x',
    "]]></title></svg><!--",
    "&amp;&#60;'{0}",
    "\\N\\G\\n\\",
    '"]; a -- b [label="',
    "<<b>x</b>>",
    "größe 芯片",
]


def topoplan(*words, stdin: str = "") -> str:
    done = subprocess.run(
        [os.environ["TOPOPLAN_COMMAND"], *map(str, words)], input=stdin, capture_output=True, encoding="utf-8"
    )
    if done.returncode != 0:
        raise RuntimeError(done.stderr)
    return done.stdout


def topology_file(nodes: list[dict], links: list[dict]) -> str:
    return json.dumps({"format": "topoplan-topology", "version": 1, "nodes": nodes, "links": links})


def ring_of(names: list[str], **properties) -> str:
    return topology_file(
        [{"id": name, "kind": "cuda", "forwards": True, **properties} for name in names],
        [{"from": a, "to": b, "bandwidth": 25e9} for a, b in zip(names, names[1:] + names[:1], strict=True)],
    )
