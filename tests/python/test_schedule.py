import csv
import dataclasses
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

import topoplan as tp

PAIR = tp.Topology([tp.Node("a"), tp.Node("b")], [tp.Link("a", "b", bandwidth=1e9, latency=2e-6)])
SEND = tp.Schedule("broadcast", 1000, ranks=["a", "b"], routes=[["a", "b"]], steps=[(0, 400, 0), (400, 600, 0)])


def test_the_steps_compute_an_allreduce_in_numpy():
    schedule = tp.plan("dgx1-v100", "allreduce", 4096, algorithm="ring").schedule()
    inputs = np.random.default_rng(0).integers(0, 1000, (8, 4096))
    views = dict(zip(schedule.ranks, inputs.copy(), strict=True))
    assert not schedule.steps["with_previous"].any()
    for offset, size, route, reduce, _ in schedule.steps.tolist():
        source, target = (views[schedule.routes[route][end]][offset : offset + size] for end in (0, -1))
        target[:] = source + target * reduce
    assert (np.array(list(views.values())) == inputs.sum(0)).all()


def test_a_rank_gets_its_own_steps():
    def ends(schedule):
        return [(*row[:2], schedule.routes[row[2]][0], schedule.routes[row[2]][-1]) for row in schedule.steps.tolist()]

    best = tp.plan("ring:5", "allgather", "5KiB")
    whole = best.schedule()
    assert ends(best.schedule_for(2)) == [step for step in ends(whole) if whole.ranks[2] in step]


def test_the_loads_are_what_the_steps_put_on_each_link(tmp_path):
    best = tp.plan(tp.damaged(tp.load("dgx-a100", nodes=3), without=["node1/nic0"]), "allgather", "96MiB")
    whole, carried = best.schedule(), Counter()
    for _, size, route, _, _ in whole.steps.tolist():
        carried.update(dict.fromkeys(pairwise(whole.routes[route]), size))
    loads = {(load.from_, load.to): load.bytes for load in best.loads()}
    assert loads == pytest.approx(carried, abs=best.bytes / 1000)
    assert len(best.share(range(24)).steps) == len(whole.steps)

    best.save_loads(tmp_path / "loads.csv")
    rows = csv.DictReader((tmp_path / "loads.csv").read_text().splitlines())
    assert {(row["from"], row["to"]): float(row["bytes"]) for row in rows} == pytest.approx(loads, abs=1)


def test_the_host_that_sets_the_limit_can_be_left_out():
    cluster = tp.damaged(tp.load("dgx-a100", nodes=10), without=[f"node1/nic{number}" for number in range(4)])
    best = tp.plan(cluster, "broadcast", "1GiB", root="node2/gpu0")
    assert best.limiting_hosts == ["node1"]
    rest = best.without_hosts(best.limiting_hosts)
    assert rest.ranks == 72
    assert rest.limit_seconds == pytest.approx(best.limit_seconds / 2)
    assert rest.share([]).ranks[rest.share([]).root] == "node2/gpu0"


def test_a_schedule_written_by_hand_takes_its_bytes_over_the_rate():
    assert tp.verify(PAIR, SEND, message_cost="1us").seconds == pytest.approx(1e-6 + 2 * 1e-6 + 2e-6)
    run = tp.simulate(PAIR, SEND, message_cost=0)
    assert run.seconds == pytest.approx(3e-6)
    np.testing.assert_allclose(run.transmissions.tolist(), [(0, 0, 1, 0, 4e-7), (1, 0, 1, 4e-7, 1e-6)])


def test_a_plan_is_no_schedule():
    with pytest.raises(TypeError, match="schedule must be a Schedule"):
        tp.verify(PAIR, tp.plan(PAIR, "broadcast", 1000))


def test_views_of_the_steps_are_read_as_they_look():
    assert tp.verify(PAIR, dataclasses.replace(SEND, steps=SEND.steps.repeat(2)[::-2]))
    assert not tp.verify(PAIR, dataclasses.replace(SEND, steps=SEND.steps[::2]))


@pytest.mark.parametrize(
    "change",
    [
        {"steps": [(0, 1000, 7)]},
        {"steps": [(2**64 - 1, 1000, 0)]},
        {"steps": [(0, 1000, 0, True)]},
        {"steps": []},
        {"routes": [[]]},
        {"routes": [["a"]]},
        {"routes": [["a", "c"]]},
        {"ranks": []},
        {"ranks": ["a", "a"]},
        {"root": 2},
    ],
)
def test_a_wrong_schedule_is_never_run(change, tmp_path):
    wrong = dataclasses.replace(SEND, **change)
    for run in (tp.simulate, tp.to_trace):
        with pytest.raises(tp.Error):
            run(PAIR, wrong)
    with pytest.raises(tp.Error):
        tp.save_schedule(PAIR, wrong, tmp_path / "wrong.json")
        tp.simulate(PAIR, tp.load_schedule(PAIR, tmp_path / "wrong.json"))
