"""The way to and from NetworkX, and its algorithms as judges."""

import itertools

import networkx as nx
import numpy as np
import pytest

import topoplan as tp


@pytest.mark.parametrize("name", [*tp.preset_names(), "torus:3x4", "fat-tree:2x2"])
def test_a_preset_comes_back_equal(name):
    topology = tp.load(name)
    assert tp.from_networkx(tp.to_networkx(topology)) == topology


def test_one_way_parallel_and_inactive_links_survive_graphml(tmp_path):
    links = [
        tp.Link("b", "a", "nvlink", 5e9, count=2),
        tp.Link("b", "a", "nvlink", 5e9, count=2),
        tp.Link("a", "c", "pcie", 1e9, directed=True),
        tp.Link("c", "a", "pcie", 1e9, directed=True),
        tp.Link("c", "b", status="inactive"),
    ]
    nodes = [tp.Node(id, "cuda", memory=2**40) for id in "abc"]
    nodes.append(tp.Node("nic", "nic", rdma_ports=("mlx4_0:1", "mlx4_0:2")))
    nodes.append(tp.Node("cpu", "cpu", processor=tp.Processor("x86_64", "GenuineIntel", 6, 143)))
    topology = tp.Topology(nodes, links, ["assumed a rate"])
    graph = tp.to_networkx(topology)
    assert [graph.number_of_edges(*pair) for pair in ("ab", "ba", "ac", "ca")] == [2, 2, 1, 1]
    nx.write_graphml(graph, tmp_path / "box.graphml")
    assert tp.from_networkx(nx.read_graphml(tmp_path / "box.graphml")) == topology


def test_plain_graphs_take_defaults():
    grid = tp.from_networkx(nx.grid_2d_graph(4, 4, periodic=True), kind="cuda", bandwidth="400Gb/s")
    assert tp.classify(grid) == "torus"
    assert {link.bandwidth for link in grid.links} == {50e9}
    one_way = tp.from_networkx(nx.cycle_graph(3, nx.DiGraph), bandwidth=1e9)
    assert tp.best_route(one_way, "1", "0").route == ["1", "2", "0"]


def test_a_bad_attribute_names_its_owner():
    with pytest.raises(tp.Error, match=r"edge 'a' to 'b'.*bandwidth must be finite"):
        tp.from_networkx(nx.Graph([("a", "b", {"bandwidth": float("nan")})]))
    graph = nx.Graph()
    graph.add_node("a", host=3)
    with pytest.raises(TypeError, match=r"node 'a'.*host must be a string"):
        tp.from_networkx(graph)


def test_widest_routes(fabric, widths):
    topology = tp.from_networkx(fabric)
    np.testing.assert_array_equal(tp.bandwidth_matrix(topology), widths)
    for (i, one), (j, other) in itertools.permutations(enumerate(fabric), 2):
        route = tp.best_route(topology, one, other)
        assert nx.is_path(fabric, route.route)
        assert route.bandwidth == tp.connection(topology, i, j).bandwidth == widths[i][j]
    assert tp.widest_tree(topology).bandwidth == np.min(widths)


def test_quickest_route(fabric):
    def seconds(path):
        hops = [fabric.edges[hop] for hop in path]
        return sum(hop["latency"] for hop in hops) + 30_000 / min(hop["bandwidth"] for hop in hops)

    quickest = min(map(seconds, nx.all_simple_edge_paths(fabric, "gpu0", "gpu3")))
    assert tp.best_route(tp.from_networkx(fabric), "gpu0", "gpu3", 30_000).seconds == pytest.approx(quickest)


def test_best_ring(fabric):
    nx.set_node_attributes(fabric, False, "forwards")
    cycles = (cycle for cycle in nx.simple_cycles(fabric) if len(cycle) == len(fabric))
    best = max(min(fabric.edges[hop]["bandwidth"] for hop in nx.utils.pairwise(c, cyclic=True)) for c in cycles)
    assert tp.best_rings(tp.from_networkx(fabric)).bandwidth == best


def test_limits_are_maximum_flows(fabric):
    for edge in fabric.edges.values():
        edge["latency"] = 0
    topology = tp.from_networkx(fabric)
    flows = {sink: nx.maximum_flow_value(fabric, "gpu0", sink, "bandwidth") for sink in fabric if sink != "gpu0"}
    broadcast = tp.plan(topology, "broadcast", 1e9, root="gpu0", algorithm="tree")
    assert broadcast.limit_seconds == pytest.approx(1e9 / min(flows.values()))
    assert tp.plan_transfers(topology, [("gpu0", "gpu3", 1e9)]).seconds == pytest.approx(1e9 / flows["gpu3"], 1e-3)


def test_without_relays_a_transfer_has_only_its_own_link(fabric):
    nx.set_node_attributes(fabric, False, "forwards")
    link = fabric.edges["gpu0", "gpu1"]
    alone = tp.plan_transfers(tp.from_networkx(fabric), [(0, 1, 1e9)], relays=[])
    assert alone.seconds == pytest.approx(1e9 / link["bandwidth"] + link["latency"])
