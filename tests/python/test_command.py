import ctypes
import json
import subprocess
import sys

import topoplan


def command(*words, **options):
    return subprocess.run([sys.executable, "-m", "topoplan", *words], capture_output=True, text=True, **options)


def test_the_command_and_the_module_agree():
    printed = json.loads(command("plan", "dgx-h100", "allreduce", "1GiB", "--json").stdout)
    assert printed["seconds"] == topoplan.plan(topoplan.load("dgx-h100"), "allreduce", "1GiB").seconds
    assert topoplan.__version__ in command("--version").stdout


def test_the_exit_status_comes_through():
    assert command("show", "no-such-machine").returncode == 2


def test_the_tuner_loads():
    assert ctypes.CDLL(topoplan.tuner_path()).ncclTunerPlugin_v4
