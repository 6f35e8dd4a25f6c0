"""Reads traces with Python's JSON parser, and holds them against the time model of docs/reference/schedule-file.md."""

import itertools
import json
import tempfile
import unittest
from collections import defaultdict
from pathlib import Path

from command import HOSTILE, ring_of, topoplan

ROUNDING = 0.0011  # Microseconds: a trace keeps whole nanoseconds.


def slices_by_track(text: str) -> dict[str, list[dict]]:
    events = json.loads(text)["traceEvents"]
    names = {(e["pid"], e["tid"]): e["args"]["name"] for e in events if e["name"] == "thread_name"}
    tracks = defaultdict(list)
    for event in events:
        if event["ph"] == "X":
            tracks[names[event["pid"], event["tid"]]].append(event)
    return tracks


class Traces(unittest.TestCase):
    def setUp(self):
        self.schedule = Path(self.enterContext(tempfile.TemporaryDirectory())) / "schedule.json"

    def test_a_relayed_broadcast_worked_out_by_hand(self):
        """1 MB holds a link of 50 GB/s for 20 us and the message cost, and arrives 1 us later."""
        steps = [
            {"op": "copy", "offset": offset, "bytes": 10**6, "route": route}
            for route in (["gpu0", "gpu1"], ["gpu1", "gpu2"])
            for offset in (0, 10**6)
        ]
        schedule = {"format": "topoplan-schedule", "version": 1, "collective": "broadcast", "bytes": 2 * 10**6}
        schedule |= {"ranks": ["gpu0", "gpu1", "gpu2"], "steps": steps}
        trace = topoplan("verify", "line:3", "-", "--message-cost", "2us", "--trace", "-", stdin=json.dumps(schedule))
        self.assertEqual(
            {track: [(e["ts"], e["dur"]) for e in slices] for track, slices in slices_by_track(trace).items()},
            {"gpu0 → gpu1": [(0, 22), (22, 22)], "gpu1 → gpu2": [(23, 22), (45, 22)]},
        )

    def test_every_hop_is_a_slice_and_the_last_arrives_at_the_simulated_time(self):
        for machine, job in (
            (["dgx1-v100"], ["allreduce", "256KiB"]),
            (["gh200-quad", "--nodes", 2], ["alltoall", "1MiB"]),
            (["dgx-h100"], ["reduce", "100003"]),
        ):
            with self.subTest(machine):
                tracks = slices_by_track(topoplan("plan", *machine, *job, "--schedule", self.schedule, "--trace", "-"))
                links = {}
                for link in json.loads(topoplan("export", *machine))["links"]:
                    links[f"{link['from']} → {link['to']}"] = links[f"{link['to']} → {link['from']}"] = link
                hops = {(e["args"]["step"], track): e for track, slices in tracks.items() for e in slices}
                self.assertEqual(len(hops), sum(map(len, tracks.values())))

                last = 0
                for number, step in enumerate(json.loads(self.schedule.read_text())["steps"]):
                    arrival = 0
                    for track in map(" → ".join, itertools.pairwise(step["route"])):
                        hop, link = hops.pop((number, track)), links[track]
                        self.assertEqual(hop["name"], f"{step['op']} {step['route'][0]} → {step['route'][-1]}")
                        self.assertEqual(
                            hop["args"], {"step": number, "offset": step["offset"], "bytes": step["bytes"]}
                        )
                        self.assertAlmostEqual(
                            hop["dur"], 0.02 + 1e6 * step["bytes"] / link["bandwidth"], delta=ROUNDING
                        )
                        self.assertGreaterEqual(hop["ts"], arrival - ROUNDING)
                        arrival = hop["ts"] + hop["dur"] + 1e6 * link["latency"]
                    last = max(last, arrival)
                self.assertEqual(hops, {})
                verdict = json.loads(topoplan("verify", machine[0], self.schedule, *machine[1:], "--json"))
                self.assertAlmostEqual(last, 1e6 * verdict["seconds"], delta=ROUNDING)

                # Perfetto drops a slice that overlaps another on its track.
                for slices in tracks.values():
                    for first, second in itertools.pairwise(slices):
                        self.assertLessEqual(round(first["ts"] + first["dur"], 3), second["ts"])

    def test_names_stay_text(self):
        trace = topoplan(
            "plan", "-", "allgather", "1MiB", "--algorithm", "ring", "--trace", "-", stdin=ring_of(HOSTILE)
        )
        events = json.loads(trace)["traceEvents"]
        self.assertCountEqual([e["args"]["name"] for e in events if e["name"] == "process_name"], HOSTILE)
        pairs = {f"{a} → {b}" for a, b in itertools.permutations(HOSTILE, 2)}
        for track, slices in slices_by_track(trace).items():
            self.assertIn(track, pairs)
            self.assertEqual({e["name"] for e in slices}, {f"copy {track}"})

    def test_a_wrong_schedule_leaves_an_old_trace_whole(self):
        schedule = json.loads(topoplan("plan", "ring:4", "allreduce", "1KiB", "--schedule", "-"))
        schedule["steps"].pop()
        self.schedule.write_text(json.dumps(schedule))
        old = self.schedule.with_name("trace.json")
        old.write_text("old")
        self.assertRaises(RuntimeError, topoplan, "verify", "ring:4", self.schedule, "--trace", old)
        self.assertEqual(old.read_text(), "old")
