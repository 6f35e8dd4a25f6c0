import dataclasses

import pytest

import topoplan as tp


def write_run(file, label, microseconds):
    lines = [f"# topoplan tune: all_reduce_perf {label}", "# nThread 1 nGpus 1"]
    lines += [f"# Rank {rank} Group 0 Pid 9 on box device {rank} [0x00] Some GPU" for rank in range(8)]
    rate = 2**20 / microseconds / 1e3
    lines += [f"{2**20} {2**18} float sum -1" + f" {microseconds} {rate:.2f} {1.75 * rate:.2f} 0" * 2]
    file.write_text("\n".join([*lines, "# Avg bus bandwidth : 1", ""]))


def test_the_script_is_the_commands(command):
    assert tp.nccl_tuning_script("dgx-h100") == command("tune", "dgx-h100")
    options = ["--devices", "4-7", "--collective", "reduce", "--launcher", "srun", "--repeats", 2, "--size", "1M..4M"]
    assert tp.nccl_tuning_script(
        "dgx-h100", "4-7", collectives=["reduce"], launcher="srun", repeats=2, least_size=2**20, most_size="4MiB"
    ) == command("tune", "dgx-h100", *options)


def test_a_measured_gain_gets_a_row(printed, tmp_path):
    for repeat in range(4):
        write_run(tmp_path / f"default-{repeat}.log", "default", 100 + repeat)
        write_run(tmp_path / f"tree-{repeat}.log", "NCCL_ALGO=Tree NCCL_PROTO=LL", 75 + repeat)
    (tmp_path / "notes.txt").write_text("not a log\n")
    with pytest.warns(tp.TopologyWarning) as warned:
        tuning = tp.tune_nccl("dgx-h100", tmp_path)
    assert "notes.txt" in str(warned[0].message)
    (row,) = tuning.rows
    assert (row.choice.algorithm, row.choice.protocol) == ("Tree", "LL")
    assert row.gains[0].gain == pytest.approx(25 / 101.5, abs=1e-3)
    assert dataclasses.asdict(tuning) == printed("tune", "dgx-h100", "--log", tmp_path)
    with pytest.raises(tp.Error, match="no forced run"):
        tp.tune_nccl("dgx-h100", [tmp_path / "default-0.log"])
