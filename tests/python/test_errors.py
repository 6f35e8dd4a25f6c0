import contextlib
import dataclasses
import inspect

import numpy as np
import pytest

import topoplan as tp


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"topology": 8}, TypeError, "topology must be a Topology"),
        ({"topology": "no-such-machine"}, tp.Error, "no-such-machine"),
        ({"topology": tp.Topology()}, tp.Error, "no "),
        ({"collective": "gossip"}, tp.Error, "gossip"),
        ({"collective": None}, TypeError, "collective must be a string"),
        ({"size": -1}, tp.Error, "size must be from 0"),
        ({"size": 2**64}, tp.Error, "size must be from 0"),
        ({"size": 1.5}, tp.Error, "size must be a whole number"),
        ({"size": np.nan}, tp.Error, "size must be finite"),
        ({"size": True}, TypeError, "size must be"),
        ({"size": np.array([1, 2])}, TypeError, "size must be"),
        ({"size": "big"}, tp.Error, "size: .*big"),
        ({"ranks": []}, tp.Error, "at least one device"),
        ({"ranks": [0, 0]}, tp.Error, "twice"),
        ({"ranks": [0, -1]}, tp.Error, r"ranks\[1\]"),
        ({"ranks": [0, 4]}, tp.Error, r"ranks\[1\]"),
        ({"ranks": {0, 1}}, TypeError, "in an order"),
        ({"ranks": np.array([True, False])}, TypeError, r"ranks\[0\]"),
        ({"ranks": np.eye(2, dtype=int)}, TypeError, r"ranks\[0\]"),
        ({"root": 4}, tp.Error, "root"),
        ({"algorithm": "magic"}, tp.Error, "magic"),
        ({"message_cost": -1e-6}, tp.Error, "message_cost must be 0 or more"),
        ({"aggregation": "no"}, TypeError, "aggregation must be True or False"),
        ({"aggregation": None}, TypeError, "aggregation must be True or False"),
    ],
)
def test_the_message_names_the_cause(change, error, message):
    with pytest.raises(error, match=message):
        tp.plan(**{"topology": "ring:4", "collective": "broadcast", "size": 1024, **change})


def test_a_message_may_quote_bytes_that_are_not_text():
    with pytest.raises(ValueError, match="xff"):
        tp.load("no-such-\udcff")


ODD_VALUES = [
    *(None, True, -1, 0, 2**31, 2**64, 1e300, np.nan, "", "\0", b"\xff", object()),
    *([], [None], [-1], [2**31], [[]], {}, np.zeros((2, 2)), np.array(3), tp.Topology()),
]


@pytest.fixture
def arguments(slow_log):
    """A good value for each parameter that has no default, by its name."""
    box = tp.load("dgx-a100", nodes=1)
    return {
        "topology": box,
        "box": box,
        "cluster": tp.load("fat-tree:2x2"),
        "source": "ring:3",
        "collective": "broadcast",
        "size": 1024,
        "from_": 0,
        "to": 1,
        "device": 0,
        "count": 1,
        "nodes": 2,
        "kind": "cuda",
        "instance": "inf2.24xlarge",
        "cores": "0-3",
        "ranks": [0, 1],
        "devices": [0, 1],
        "traffic": [(0, 1, 5)],
        "transfers": [(0, 1, 5)],
        "parallelism": tp.Parallelism(tp=2),
        "schedule": tp.plan(box, "broadcast", 8, ranks=[0, 1]).schedule(),
        "predictor": tp.Predictor(box),
        "setup": tp.mscclpp_setup(box, [0, 1]),
        "run": tp.load_benchmark_log(slow_log)[0],
        "A": np.eye(2),
        "B": np.eye(2),
        "seconds": 0,
    }


CALLS = [
    name
    for name in tp.__all__
    if (inspect.isfunction(getattr(tp, name)) and inspect.signature(getattr(tp, name)).parameters)
    or name in ("Launch", "Planner", "Predictor")
]


@pytest.mark.parametrize("name", CALLS)
def test_odd_arguments_raise_nothing_else(name, arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    call = getattr(tp, name)
    parameters = [p for p in inspect.signature(call).parameters.values() if p.kind != p.VAR_POSITIONAL]
    good = {p.name: arguments.get(p.name, "0") for p in parameters if p.default is p.empty or p.name in arguments}
    refused = 0
    for parameter in parameters:
        for value in ODD_VALUES:
            try:
                call(**{**good, parameter.name: value})
            except (tp.Error, TypeError):
                refused += 1
    assert refused > 0
