import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, fields
from typing import Any

from . import _core
from ._error import Error
from ._topology import Link, Node, Processor, Topology
from ._types import Rate, Time, TopologyLike

_NODE_FIELDS = [field.name for field in fields(Node) if field.name != "id"]
_LINK_FIELDS = [field.name for field in fields(Link) if field.name not in ("from_", "to")]


def to_networkx(topology: TopologyLike) -> Any:
    """A NetworkX graph, from which `from_networkx` gives back an equal topology.

    It is a MultiGraph or, if any link runs one way, a MultiDiGraph in which each other link is two edges. Nodes and
    edges have the fields of Node and Link as attributes, but for those that are unknown. An edge's `index` is its
    link's place, and `tail` is the link's `from_`. Links that are not active are there too. A node's `rdma_ports` and
    `processor` are JSON text.
    """
    import networkx

    held: Topology = _core.copy(topology=topology)
    one_way = any(link.directed for link in held.links)
    graph = networkx.MultiDiGraph() if one_way else networkx.MultiGraph()
    if held.warnings:
        # GraphML and GEXF cannot hold a list.
        graph.graph["topoplan_warnings"] = json.dumps(held.warnings)
    graph.add_nodes_from((node.id, _flattened(node)) for node in held.nodes)
    for index, link in enumerate(held.links):
        attributes = {**_known(vars(link), _LINK_FIELDS), "index": index, "tail": link.from_}
        graph.add_edge(link.from_, link.to, **attributes)
        if one_way and not link.directed and link.from_ != link.to:
            graph.add_edge(link.to, link.from_, **attributes)
    return graph


def from_networkx(
    graph: Any,
    *,
    kind: str = "other",
    bandwidth: Rate | None = None,
    latency: Time | None = None,
) -> Topology:
    """A topology from any NetworkX graph. An edge of a directed graph runs one way.

    Ids are the nodes as strings. Attributes named as the fields of Node and Link are used, and others ignored.

    Args:
        kind: Of the nodes that have none.
        bandwidth: Like `latency`, of the edges that have none.
    """
    if not hasattr(graph, "is_directed"):
        raise TypeError(f"graph must be a NetworkX graph, not {type(graph).__name__}")
    topology = Topology(warnings=json.loads(graph.graph.get("topoplan_warnings", "[]")))
    for node, attributes in graph.nodes(data=True):
        with _blaming(f"the node {node!r}"):
            topology.add_node(str(node), **{"kind": kind, **_unflattened(attributes)})
    edges = [(str(one), str(other), attributes) for one, other, attributes in graph.edges(data=True)]
    if all(isinstance(attributes.get("index"), int) for _, _, attributes in edges):
        edges.sort(key=lambda edge: edge[2]["index"])
    for from_, to, attributes in _paired(edges) if graph.is_directed() else edges:
        ends = (to, from_) if attributes.get("tail") == to and not _one_way(graph, attributes) else (from_, to)
        with _blaming(f"the edge {from_!r} to {to!r}"):
            topology.add_link(*ends, **{"bandwidth": bandwidth, "latency": latency, **_known(attributes, _LINK_FIELDS)})
    return topology


@contextmanager
def _blaming(part: str) -> Iterator[None]:
    try:
        yield
    except (Error, TypeError) as error:
        raise type(error)(f"{part}: {error}") from None


def _known(attributes: Mapping[str, Any], names: list[str]) -> dict[str, Any]:
    return {name: attributes[name] for name in names if attributes.get(name) is not None}


def _flattened(node: Node) -> dict[str, Any]:
    """GraphML and GEXF hold only numbers and text."""
    nested = {
        "rdma_ports": json.dumps(node.rdma_ports) if node.rdma_ports else None,
        "processor": json.dumps(asdict(node.processor)) if node.processor else None,
    }
    return _known({**vars(node), **nested}, _NODE_FIELDS)


def _unflattened(attributes: Mapping[str, Any]) -> dict[str, Any]:
    known = _known(attributes, _NODE_FIELDS)
    if isinstance(known.get("rdma_ports"), str):
        known["rdma_ports"] = json.loads(known["rdma_ports"])
    if isinstance(known.get("processor"), str):
        known["processor"] = Processor(**json.loads(known["processor"]))
    return known


def _one_way(graph: Any, attributes: Mapping[str, Any]) -> bool:
    return bool(graph.is_directed() and attributes["directed"])


def _paired(arcs: list[tuple[str, str, dict[str, Any]]]) -> list[tuple[str, str, dict[str, Any]]]:
    """Two opposite edges that say that they are not directed, and agree in all else, are one link again."""
    links = []
    waiting: dict[tuple[str, str, str], list[dict[str, Any]]] = {}
    for from_, to, attributes in arcs:
        figures = repr(_known(attributes, [*_LINK_FIELDS, "index"]))
        if twins := waiting.get((to, from_, figures)):
            twins.pop()["directed"] = False
            continue
        both_ways = not attributes.get("directed", True)
        link = {**attributes, "directed": not (both_ways and from_ == to)}
        links.append((from_, to, link))
        if both_ways and from_ != to:
            waiting.setdefault((from_, to, figures), []).append(link)
    return links
