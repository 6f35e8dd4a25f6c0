"""Reads SVG with Python's XML parser, and DOT with Graphviz's own program."""

import itertools
import json
import os
import random
import re
import shutil
import subprocess
import unittest
from collections import Counter, defaultdict
from pathlib import Path
from xml.etree import ElementTree

from command import HOSTILE, ring_of, topology_file, topoplan

SVG = "{http://www.w3.org/2000/svg}"
DIRECT = r"(gpu|neuron)\d+ . (gpu|neuron)\d+:"
needs_dot = unittest.skipUnless(shutil.which("dot"), "Graphviz's dot is not installed")


def number_before(sign: str, text: str) -> int:
    found = re.search(rf"([\d,]+) {sign}", text)
    return int(found[1].replace(",", "")) if found else 1


class Drawing:
    def __init__(self, *words, stdin: str = "") -> None:
        self.source = topoplan("export", *words, "--format", "svg", stdin=stdin)
        self.root = ElementTree.fromstring(self.source)
        self.texts = [text.text for text in self.root.iter(SVG + "text")]
        self.width, self.height = float(self.root.get("width")), float(self.root.get("height"))

    def parts(self, part: str) -> list[tuple[str, ElementTree.Element]]:
        return [(g.findtext(SVG + "title"), g) for g in self.root.iterfind(f".//*[@data-part='{part}']")]

    def tooltips(self, part: str) -> list[str]:
        return [tooltip for tooltip, _ in self.parts(part)]

    def boxes(self) -> list[tuple[float, float, float, float]]:
        """Left, top, right and bottom on the page."""
        boxes = []
        for panel in self.root.iterfind(f"{SVG}g[@transform]"):
            left, top = map(float, re.findall(r"-?[\d.]+", panel.get("transform")))
            for card in panel.iterfind(f"*[@data-part='node']/{SVG}rect[last()]"):
                x, y, width, height = (float(card.get(key)) for key in ("x", "y", "width", "height"))
                boxes.append((left + x, top + y, left + x + width, top + y + height))
        return boxes


def through_dot(*words, stdin: str = "") -> dict[str, list[list[str]]]:
    """The lines of text that dot paints on each "node", "edge" and "cluster"."""
    source = topoplan("export", *words, "--format", "dot", stdin=stdin)
    done = subprocess.run(["dot", "-Tsvg"], input=source.encode(), capture_output=True, check=True)
    painted = defaultdict(list)
    for group in ElementTree.fromstring(done.stdout).iter(SVG + "g"):
        painted[group.get("class")].append([text.text for text in group.iter(SVG + "text")])
    return painted


def random_machine(seed: int, size: int) -> str:
    """No sane wiring: any kinds, hosts and rates, with links that are parallel, one-way, down or of unknown rate."""
    pick = random.Random(seed)
    kinds = ["cuda", "cuda", "neuron", "cpu", "nic", "switch"]
    hosts = [None, *(f"host{n}" for n in range(1 + size // 8))]
    nodes = [{"id": f"n{n}", "kind": pick.choice(kinds), "host": pick.choice(hosts)} for n in range(size)]
    links = [
        {
            **dict(zip(("from", "to"), (node["id"] for node in pick.sample(nodes, 2)), strict=True)),
            "kind": pick.choice(["nvlink", "pcie", "network"]),
            "bandwidth": pick.choice([None, 25e9, 25e9, 10 ** pick.uniform(0, 18)]),
            "status": pick.choice(["active", "active", "active", "inactive"]),
            "directed": pick.random() < 0.2,
        }
        for _ in range(size * 3 // 2)
    ]
    return topology_file(nodes, links)


class Pictures(unittest.TestCase):
    def assert_readable(self, drawing: Drawing) -> None:
        boxes = drawing.boxes()
        self.assertTrue(boxes)
        self.assertNotRegex(drawing.source, r"\b(nan|inf)\b")
        for left, top, right, bottom in boxes:
            self.assertTrue(0 <= left < right <= drawing.width and 0 <= top < bottom <= drawing.height)
        for a, b in itertools.combinations(boxes, 2):
            self.assertTrue(a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1], f"{a} overlaps {b}")

    def test_a_box_shows_each_node_of_its_file_and_each_link_once(self):
        for preset in ("dgx1-v100", "mi250", "gh200-quad", "dgx2"):
            file = json.loads(topoplan("export", preset))
            drawing = Drawing(preset)
            self.assertEqual({t.split(":")[0] for t in drawing.tooltips("node")}, {n["id"] for n in file["nodes"]})
            self.assertCountEqual(
                [set(t.split(":")[0].split(" – ")) for t in drawing.tooltips("link")],  # noqa: RUF001
                [{link["from"], link["to"]} for link in file["links"]],
            )

    def test_a_faster_link_is_wider(self):
        rates = [1e6, 16e9, 25e9, 50e9, 900e9]
        nodes = [{"id": str(n), "kind": "cuda"} for n in range(len(rates) + 1)]
        links = [{"from": str(n), "to": str(n + 1), "bandwidth": rate} for n, rate in enumerate(rates)]
        lines = sorted(Drawing("-", stdin=topology_file(nodes, links)).parts("link"), key=lambda part: part[0])
        widths = [float(line.find(SVG + "path").get("stroke-width")) for _, line in lines]
        self.assertEqual(len(widths), len(rates))
        self.assertEqual(widths, sorted(set(widths)))
        self.assertGreater(widths[3] - widths[2], 1, "twice the rate must show, whatever the extremes")

    def test_the_bottleneck_is_the_slow_link_between_two_fast_pairs(self):
        nodes = [{"id": name, "kind": "cuda", "forwards": True} for name in "abcd"]
        links = [{"from": a, "to": b, "bandwidth": 1e9 if a == "b" else 1e11} for a, b in ("ab", "bc", "cd")]
        file = topology_file(nodes, links)
        (marked,) = Drawing("-", "--bottleneck", "allreduce", stdin=file).tooltips("bottleneck")
        self.assertRegex(marked, "^b . c: ")
        self.assertEqual(Drawing("-", stdin=file).tooltips("bottleneck"), [])

    def test_devices_outside_the_job_are_pale(self):
        nodes = Drawing("dgx-h100", "--devices", "1,6").parts("node")
        pale = [title.split(":")[0] for title, node in nodes if node.find(SVG + "rect").get("fill") == "#ffffff"]
        self.assertEqual(pale, [f"gpu{n}" for n in (0, 2, 3, 4, 5, 7)])

    def test_1024_gpus_fold_into_one_host_and_lose_nothing(self):
        cluster = ["dgx-h100", "--nodes", 128]
        file = json.loads(topoplan("export", *cluster))
        hosts = {node["id"]: node.get("host") for node in file["nodes"]}
        drawing = Drawing(*cluster)
        self.assertIn("each of 128 hosts: node[0-127]", drawing.texts)
        self.assertLess(max(drawing.width, drawing.height), 1400)
        self.assert_readable(drawing)

        kept = [node for node, host in hosts.items() if host in (None, "node0")]
        self.assertEqual(sum(number_before("×", t) for t in drawing.tooltips("node")), len(kept))  # noqa: RUF001
        drawn = Counter()
        for tooltip in drawing.tooltips("link"):
            drawn[": network," in tooltip] += number_before("×", tooltip)  # noqa: RUF001
        links = Counter(link["kind"] == "network" for link in file["links"])
        self.assertEqual((drawn[True], drawn[False] * 128), (links[True], links[False]))

    def test_a_host_that_differs_is_not_folded_away(self):
        file = json.loads(topoplan("export", "dgx-h100", "--nodes", 128))
        for fault, label in (({"status": "inactive"}, "down"), ({"bandwidth": 12.5e9}, "12.5 GB/s")):
            links = [
                link | fault if link["kind"] == "network" and "node77/nic3" in link.values() else link
                for link in file["links"]
            ]
            drawing = Drawing("-", stdin=topology_file(file["nodes"], links))
            self.assertCountEqual(drawing.tooltips("host"), ["node[0-76,78-127]", "node77"])
            self.assertIn(label, drawing.texts)
            self.assert_readable(drawing)

    def test_devices_stand_in_their_order(self):
        for words in (["dgx-h100", "--nodes", 128], ["dgx2"]):
            drawing = Drawing(*words)
            lefts = [box[0] for box, t in zip(drawing.boxes(), drawing.tooltips("node"), strict=True) if "gpu" in t]
            self.assertGreaterEqual(len(lefts), 8)
            self.assertEqual(lefts, sorted(lefts))

    def test_a_slow_link_is_labelled_though_the_healthy_ones_have_two_rates(self):
        file = json.loads(topoplan("export", "dgx1-v100"))
        self.assertEqual(Drawing("dgx1-v100").tooltips("label"), [])
        next(link for link in file["links"] if link["kind"] == "nvlink")["bandwidth"] = 5e9
        (label,) = Drawing("-", stdin=json.dumps(file)).tooltips("label")
        self.assertIn("NVLink, 5 GB/s, damaged", label)

    def test_the_socket_boundary_parts_the_gpus_of_the_two_cpus(self):
        for words in (["dgx1-v100"], ["dgx2"], ["dgx-h100", "--nodes", 128]):
            drawing = Drawing(*words)
            ((_, boundary),) = drawing.parts("socket")
            x = float(boundary.find(SVG + "path").get("d")[1:].split()[0])
            gpus = [node.find(SVG + "rect") for title, node in drawing.parts("node") if "gpu" in title]
            sides = [float(gpu.get("x")) > x for gpu in gpus[: 16 if "dgx2" in words else 8]]
            self.assertEqual(sides, [n >= len(sides) // 2 for n in range(len(sides))])

    def test_a_fabric_is_drawn_in_its_shape(self):
        for source, caption, links in (
            ("dgx1-v100", "NVLink: mesh of 8", 16),
            ("trn1.32xlarge", "4×4 torus", 32),  # noqa: RUF001
            ("torus:3x5x4", "torus", 180),
            ("inf2.48xlarge", "ring of 12", 12),
            ("full-mesh:10", "full mesh of 10", 45),
            ("inf1.24xlarge", "line of 16", 15),
        ):
            with self.subTest(source):
                drawing = Drawing(source)
                self.assertTrue(any(caption in text for text in drawing.texts), drawing.texts)
                self.assertEqual(sum(bool(re.match(DIRECT, t)) for t in drawing.tooltips("link")), links)
                self.assert_readable(drawing)

    def test_any_graph_gets_a_small_picture_without_overlaps(self):
        """Several of these corrupt the heap of Graphviz 2.42 if it ranks each frame on its own."""
        for seed, size in enumerate([2, 3, 5, 8, 12, 20, 40, 300, 30, 60, 100, 16] * 2):
            with self.subTest(seed=seed, size=size):
                drawing = Drawing("-", stdin=random_machine(seed, size))
                self.assert_readable(drawing)
                self.assertLess(len(drawing.source), 200_000)

    @unittest.skipUnless(os.environ.get("TOPOPLAN_SHARED_DIR"), "TOPOPLAN_SHARED_DIR is not set")
    def test_every_capture_that_loads_gets_a_picture_that_fits_a_screen(self):
        drawn = 0
        for capture in sorted(Path(os.environ["TOPOPLAN_SHARED_DIR"]).glob("data/topologies/*/*")):
            with self.subTest(capture.name):
                try:
                    drawing = Drawing(capture)
                except RuntimeError:
                    self.assertRaises(RuntimeError, topoplan, "export", capture)
                    continue
                self.assert_readable(drawing)
                self.assertLess(max(drawing.width, drawing.height), 1600)
                drawn += 1
        self.assertGreater(drawn, 0)

    def test_names_stay_text_in_svg(self):
        drawing = Drawing("-", stdin=ring_of(HOSTILE, host=HOSTILE[2], name=HOSTILE[0]))
        self.assertEqual(Counter(drawing.texts) & Counter(HOSTILE), Counter(HOSTILE))
        self.assertEqual(drawing.tooltips("host"), [HOSTILE[2]])
        self.assertCountEqual(drawing.tooltips("node"), [f"{name}: <script>" for name in HOSTILE])
        self.assertEqual(
            {e.tag for e in drawing.root.iter()}, {SVG + t for t in ("svg", "g", "rect", "path", "text", "title")}
        )

    def test_what_xml_cannot_hold_is_spelt_out(self):
        drawing = Drawing("-", stdin=ring_of(["a\nb", "\x1b[0m", "\uffff", "é" * 9999]))
        for text in (r"a\u000ab", r"\u001b[0m", r"\uffff", "é" * 13 + "…" + "é" * 12):
            self.assertIn(text, drawing.texts)

    @needs_dot
    def test_names_stay_text_in_dot(self):
        for host in HOSTILE[1:5]:
            graph = through_dot("-", stdin=ring_of(HOSTILE, host=host, name=HOSTILE[4]))
            self.assertEqual(graph["cluster"], [[host]])
            self.assertCountEqual(graph["node"], [[name, HOSTILE[4]] for name in HOSTILE])
            self.assertEqual(len(graph["edge"]), len(HOSTILE))

    @needs_dot
    def test_dot_has_the_boxes_and_lines_of_the_svg(self):
        for words in (["dgx1-v100"], ["trn1.32xlarge"], ["dgx-h100", "--nodes", 128]):
            graph, drawing = through_dot(*words), Drawing(*words)
            self.assertCountEqual(
                [lines[0] for lines in graph["node"]],
                [node.findtext(SVG + "text") for _, node in drawing.parts("node")],
            )
            self.assertEqual(len(graph["edge"]), len(drawing.parts("link")))

    def test_the_picture_in_the_manual_says_what_the_command_draws(self):
        """Not where things stand, which depends on the version of Graphviz."""
        saved = ElementTree.parse(Path(__file__).parents[3] / "docs/images/dgx1-v100.svg").getroot()
        fresh = Drawing("dgx1-v100", "--bottleneck", "allreduce").root

        def looks(root):
            return [
                (e.tag, (e.text or "").strip(), *map(e.get, ("fill", "stroke", "stroke-width"))) for e in root.iter()
            ]

        self.assertEqual(looks(saved), looks(fresh))
