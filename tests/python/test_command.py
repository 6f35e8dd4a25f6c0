"""The module gives the command's answers."""

import ctypes
import dataclasses
import json

import numpy as np
import pytest

import topoplan as tp


def test_the_package_carries_the_command_and_the_tuner(command):
    assert tp.__version__ in command("--version")
    assert command("show", "no-such-machine", status=2) == ""
    assert ctypes.CDLL(tp.tuner_path()).ncclTunerPlugin_v4


def test_load(command):
    cluster = tp.load("dgx-a100", nodes=4, hosts=["node3", "node1"], network_bandwidth="100Gb/s")
    options = ["--nodes", 4, "--hosts", "node3,node1", "--network-bandwidth", "100Gb/s"]
    assert tp.to_json(cluster) == command("export", "dgx-a100", *options)
    assert cluster == tp.select_hosts(tp.replicate("dgx-a100", 4, network_bandwidth=12.5e9), "node[3,1]")


def test_show(printed):
    shown = printed("show", "mi250")
    matrix = tp.bandwidth_matrix("mi250")
    np.fill_diagonal(matrix, np.nan)
    np.testing.assert_array_equal(matrix, np.array(shown["matrix"]["bandwidth"], float))
    assert tp.load("mi250").default_ranks() == shown["matrix"]["devices"]
    assert tp.classify("mi250") == shown["class"]
    assert len(tp.devices_of("mi250", "nic")) == shown["nics"]


@pytest.mark.parametrize("collective", ["allreduce", "allgather", "reducescatter", "broadcast", "reduce", "alltoall"])
def test_plan(printed, collective):
    root = 2 if collective in ("broadcast", "reduce") else 0
    expected = printed(
        "plan", "dgx-h100", collective, "3MiB", "--devices", "5,0-2", *(["--root", root] if root else [])
    )
    best = tp.plan(tp.load("dgx-h100"), collective, 3 << 20, ranks=[5, "gpu0", 1, np.int8(2)], root=root)
    for name in (
        "algorithm",
        "description",
        "seconds",
        "limit_seconds",
        "load_seconds",
        "efficiency",
        "depth",
        "steps",
    ):
        assert getattr(best, name) == expected[name]
    assert (best.algorithm_bandwidth, best.bus_bandwidth) == (expected["algbw"], expected["busbw"])
    assert [(t.algorithm, t.seconds) for t in best.alternatives] == [
        (t["algorithm"], t["seconds"]) for t in expected["alternatives"]
    ]
    assert [dataclasses.astuple(link) for link in best.bottleneck] == [
        (link["from"], link["to"], link["bandwidth"]) for link in expected["bottleneck"]
    ]


def test_damage(printed):
    expected = printed("plan", "full-mesh:4", "allgather", "1MiB", "--without", 3, "--slow", "0:1=50%")
    broken = tp.damaged("full-mesh:4", without=[3], slowed="0:1=50%")
    best = tp.plan(broken, "allgather", "1MiB", ranks=tp.surviving("full-mesh:4", without=[3]))
    assert (best.seconds, best.rank_count) == (expected["seconds"], 3)


def test_schedule_files(command, printed, tmp_path):
    theirs, ours = tmp_path / "theirs.json", tmp_path / "ours.json"
    command("plan", "ring:4", "allreduce", "64KiB", "--schedule", theirs)
    schedule = tp.plan("ring:4", "allreduce", "64KiB").schedule()
    tp.save_schedule("ring:4", schedule, ours)
    assert ours.read_text() == theirs.read_text()
    seconds = printed("verify", "ring:4", ours)["seconds"]
    assert tp.verify("ring:4", tp.load_schedule("ring:4", theirs)).seconds == seconds
    assert tp.verify_file("ring:4", theirs).seconds == seconds


def test_routes(printed):
    route, expected = tp.best_route("dgx1-v100", 0, 7, "4KiB"), printed("path", "dgx1-v100", 0, 7, "--bytes", "4KiB")
    assert dataclasses.asdict(route) == {key: value for key, value in expected.items() if key != "hops"}

    rings, expected = tp.best_rings("dgx1-v100"), printed("ring", "dgx1-v100")
    assert (rings.best.order, rings.bandwidth) == (expected["order"], expected["bandwidth"])
    assert [ring.order for ring in rings.side_by_side] == expected["rings"]

    tree, expected = tp.widest_tree("dgx1-v100", root=3), printed("tree", "dgx1-v100", "--root", 3)
    assert (tree.root, tree.depth, tree.bandwidth) == (expected["root"], expected["depth"], expected["bandwidth"])
    assert {member.device: member.parent for member in tree.members if member.parent} == expected["parent"]


def test_transfers(printed, tmp_path):
    file = tmp_path / "copies.csv"
    file.write_text("from,to,bytes\n0,1,1GiB\n2,gpu5,256MiB\n")
    expected = printed("transfers", "dgx1-v100", file)
    rows = [(0, 1, 2**30), (2, 5, 2**28)]
    for form in (file, rows, np.array(rows, float), np.array(rows, [("from", "i4"), ("to", "i4"), ("bytes", "i8")])):
        best = tp.plan_transfers("dgx1-v100", form)
        assert (best.seconds, best.limit_seconds) == (expected["seconds"], expected["limit_seconds"])
        assert [(t.start, t.finish) for t in best.transfers] == [
            (t["start"], t["finish"]) for t in expected["transfers"]
        ]


def test_place_and_launch(printed, tmp_path):
    files = {option: tmp_path / option for option in ("hostfile", "env")}
    options = [word for option, file in files.items() for word in (f"--{option}", file)]
    expected = printed(
        "place", "dgx-h100", "--nodes", 2, "--devices", "0,8,1,9", "--parallel", "tp=2,dp=2", "--layers", 8, *options
    )
    cluster = tp.load("dgx-h100", nodes=2)
    placement = tp.place(cluster, parallel="tp=2,dp=2", model=tp.ModelShape(layers=8), devices="0,8,1,9")
    for name in ("devices", "cost", "naive_cost", "optimal"):
        assert getattr(placement, name) == expected[name]
    launch = tp.Launch(cluster, placement.devices)
    assert [rank.nic for rank in launch.ranks] == [rank["nic"] for rank in expected["ranks"]]
    assert launch.slurm_host_file() == files["hostfile"].read_text()
    assert launch.environment_script() == files["env"].read_text()


def test_pick(printed):
    picked, expected = tp.pick("dgx1-v100", 4, busy=[0]), printed("pick", "dgx1-v100", 4, "--busy", 0)
    assert (picked.devices, picked.limit) == (expected["devices"], expected["limit_bandwidth"])
    assert tp.pick("dgx1-v100", 4, among=set(range(1, 8))) == picked


def test_mesh(printed):
    cores = list(range(31, -1, -1))
    expected = printed("mesh", "trn1.32xlarge", "--cores", ",".join(map(str, cores)))
    mesh = tp.mesh("trn1.32xlarge", np.array(cores))
    for name in ("family", "size", "chips", "cores_per_chip", "inter_chip", "axes", "placements"):
        assert dataclasses.asdict(mesh)[name] == expected[name]
    assert mesh.rank_array().shape == tuple(axis["size"] for axis in expected["axes"])
    assert mesh.rank_array().ravel().tolist() == cores


def test_predict(printed):
    expected = printed("predict", "dgx-h100", "allgather", "64MiB", "--nodes", 2)
    found = tp.predict(tp.load("dgx-h100", nodes=2), "allgather", "64MiB")
    keys = ("seconds", "seconds_low", "seconds_high", "algbw", "busbw", "algorithm", "protocol", "limited_by")
    assert dataclasses.astuple(found) == tuple(expected[key] for key in keys)
    assert found.busbw == pytest.approx(found.algbw * tp.bus_factor("allgather", 16))


@pytest.mark.parametrize("size", ["1KiB", "1GiB"])
def test_select(printed, size):
    expected = printed("select", "dgx-h100", "allreduce", size, "--runtime", "nccl")
    predictor = tp.Predictor("dgx-h100")
    selection = tp.explain_nccl(predictor, "allreduce", size)
    assert (selection.algorithm, selection.reason) == (expected["algorithm"], expected["reason"])
    choice = tp.select_nccl(predictor, "allreduce", size)
    assert choice.seconds == expected["seconds"] == predictor.time("allreduce", size, choice.algorithm, choice.protocol)

    expected = printed("select", "dgx-h100", "allreduce", size, "--runtime", "mscclpp")
    selection = tp.explain_mscclpp("dgx-h100", "allreduce", size)
    assert (selection.algorithm, selection.reason) == (expected["algorithm"], expected["reason"])
    assert tp.select_mscclpp(tp.mscclpp_setup("dgx-h100"), "allreduce", size).algorithm == expected["algorithm"]


def test_an_exported_plan_is_verified_and_selected(printed, tmp_path):
    exported = tp.export_mscclpp("dgx-a100", "allgather", "1MiB", ranks="0-3")
    file = tmp_path / "plan.json"
    file.write_text(exported.json)
    expected = printed("verify", "dgx-a100", file, "--devices", "0-3")
    verdict = tp.verify_mscclpp("dgx-a100", exported.json, "0-3")
    assert (verdict.valid, verdict.sizes) == (True, expected["sizes"])
    setup = dataclasses.replace(tp.mscclpp_setup("dgx-a100", "0-3"), plans=tp.load_execution_plans(tmp_path))
    assert tp.select_mscclpp(setup, "allgather", "1MiB").plan.file == file


def test_doctor(printed):
    expected = printed("doctor", "dgx1-v100", "--without", "gpu0:gpu3", status=1)
    findings = tp.doctor(tp.damaged("dgx1-v100", without="gpu0:gpu3"))
    assert [dataclasses.asdict(finding) for finding in findings] == expected["findings"]
    assert tp.has_fault(findings)
    assert not tp.has_fault(tp.doctor("dgx1-v100"))


def test_logs(printed, slow_log):
    expected = printed("doctor", "dgx-h100", "--log", slow_log, status=1)
    (run,) = tp.load_benchmark_log(slow_log)
    assert [run] == tp.parse_benchmark_log(slow_log.read_bytes())
    assert [row.size for row in run.rows] == [4**n for n in range(10, 16)]
    diagnosis = tp.diagnose_log("dgx-h100", run)
    assert [p.seconds for p in diagnosis.predictions] == [r["predicted_seconds"] for r in expected["runs"][0]["rows"]]
    assert [finding.check for finding in diagnosis.findings] == [finding["check"] for finding in expected["findings"]]


@pytest.mark.parametrize(
    ("format", "write"),
    [
        ("nccl-topo", tp.nccl_topology),
        ("nccl-env", tp.nccl_environment),
        ("slurm", tp.slurm_topology),
        ("slurm-block", tp.slurm_blocks),
        ("nccl-tuner", lambda cluster: tp.nccl_tuner_table(tp.Predictor(cluster))),
        ("dot", tp.to_dot),
        ("svg", tp.to_svg),
    ],
)
def test_export(command, format, write):
    assert str(write(tp.load("gb200-nvl72", nodes=2))) == command(
        "export", "gb200-nvl72", "--nodes", 2, "--format", format
    )


def test_trace(command, tmp_path):
    command("plan", "ring:4", "allgather", "4KiB", "--trace", tmp_path / "trace.json")
    trace = tp.to_trace("ring:4", tp.plan("ring:4", "allgather", "4KiB").schedule())
    assert json.loads(trace) == json.loads((tmp_path / "trace.json").read_text())


def test_report(command, slow_log, tmp_path):
    command("report", "switch:8", "-o", tmp_path / "report.html", "--log", slow_log)
    assert tp.report("switch:8", log=slow_log) == (tmp_path / "report.html").read_text(encoding="utf-8")
