import copy
import pickle
from xml.etree import ElementTree

import numpy as np
import pytest

import topoplan as tp

MATRIX = "\tGPU0\tGPU1\tGPU2\nGPU0\tX\tNV2\tPHB\nGPU1\tNV2\tX\tPHB\nGPU2\tPHB\tPHB\tX\n"


def pair(name="a"):
    box = tp.Topology()
    box.add_node(name, "cuda", memory="16GiB")
    box.add_node("b", "cuda", memory=2**34)
    box.add_link(name, "b", "nvlink", "400Gb/s", "2us", count=2)
    return box


def test_what_is_built_is_read_back(tmp_path):
    box = pair()
    assert box.links == (tp.Link("a", "b", "nvlink", 50e9, 2e-6, count=2),)
    assert tp.total_memory(box, "cuda") == 2**35
    assert tp.nvlink_between(box, "b", "a").count == 2
    assert tp.connection(box, 0, 1).transfer_time("50MB") == pytest.approx(1e-3 + 2e-6)
    box.add_link("b", "a", "nvlink", 25e9)
    assert len(box.links) == 2
    assert tp.link_between(box, "a", "b").bandwidth == 75e9
    tp.save(box, tmp_path / "box.json")
    assert tp.load(tmp_path / "box.json") == tp.parse_topology(tp.to_json(box)) == box != pair()


def test_unknown_is_not_zero():
    box = pair()
    box.add_node("c", "cuda")
    box.add_node("d", "cuda")
    box.add_link("a", "c")
    np.testing.assert_array_equal(tp.bandwidth_matrix(box)[0], [np.inf, 50e9, np.nan, 0])
    assert tp.connection(box, "a", "d") is None
    assert tp.total_memory(box, "cuda") is None


def test_an_assumption_is_a_warning_at_the_callers_line():
    with pytest.warns(tp.TopologyWarning) as caught:
        box = tp.parse_topology(MATRIX)
    assert tuple(str(warning.message) for warning in caught) == box.warnings
    assert {warning.filename for warning in caught} == {__file__}
    assert tp.link_between(tp.parse_topology(MATRIX.encode(), gpu="P100"), 0, 1).bandwidth == 40e9


def test_plans_and_copies_keep_the_topology_as_it_was():
    box = pair()
    twin, planner, best = copy.copy(box), tp.Planner(box, "allreduce"), tp.plan(box, "allreduce", "1MiB")
    box.add_node("c", "cuda")
    box.add_link("a", "b", bandwidth=1e12)
    del box
    assert twin == pair()
    assert planner.plan("1MiB") == best
    assert tp.verify(twin, best.schedule()).seconds == best.seconds


def test_pickles():
    def again(value):
        return pickle.loads(pickle.dumps(value))

    box = tp.load("dgx-h100")
    best = tp.plan(box, "broadcast", "1MiB", ranks=iter([3, 1, 2]), root=1)
    for value in (box, best, best.schedule(), tp.place(box, [(0, 1, 5)])):
        assert again(value) == value
    assert again(best).schedule() == best.schedule()
    assert again(tp.Planner(box, "broadcast", ranks="3,1,2", root=1)).plan("1MiB") == best
    assert again(tp.Predictor(box)).predict("allreduce", 1024) == tp.predict(box, "allreduce", 1024)


def test_jupyter_gets_pictures_in_which_names_stay_text():
    box = pair("<script>")
    best = tp.plan(box, "allreduce", "1MiB")
    for picture in (box._repr_svg_(), best._repr_svg_()):
        assert "<script>" in "".join(ElementTree.fromstring(picture).itertext())
    assert best._repr_svg_() == tp.to_svg(box, bottleneck=best.bottleneck) != box._repr_svg_()


def test_reprs_stay_short():
    cluster = tp.load("dgx-h100", nodes=16)
    assert repr(cluster).startswith("<Topology: cluster; 128 accelerators, 16 hosts")
    assert repr(tp.plan(pair(), "allreduce", 2**20)).startswith("<Plan: allreduce of 1 MiB on 2 ranks")
    assert len(repr(tp.place(cluster, parallel="tp=8,dp=16", steps=1))) < 800
    assert len(repr(tp.best_rings(cluster))) < 1500


def test_keeps_the_names_that_runtimes_use() -> None:
    nodes = (
        tp.Node("gpu4", "cuda", host="n0.example.org", ordinal=0, unmasked_ordinal=4, slurm_name="gpu-00"),
        tp.Node("cpu0", "cpu", processor=tp.Processor("x86_64", "GenuineIntel", 6, 143), slot="0:*"),
        tp.Node("nic0", "nic", rdma_ports=("mlx5_0", "mlx5_1")),
    )
    assert tp.parse_topology(tp.to_json(tp.Topology(nodes))).nodes == nodes
