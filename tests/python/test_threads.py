"""Long calls let other threads run, and stop on Ctrl-C. Left alone, the searches here would take days."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import topoplan as tp

ENDLESS = [
    "tp.quadratic_assignment(traffic, traffic.T, seconds=1e6)",
    "tp.place('torus:5x6', traffic, objective='congestion', steps=2**50)",
]

# The watcher gets past `await_search` only if the search has let go of the GIL.
PROGRAM = """
import os, signal, threading, time
import numpy as np
import topoplan as tp

traffic = np.random.default_rng(0).integers(0, 100, (30, 30))

def search():
    {}

def await_search(thread):
    clock = time.pthread_getcpuclockid(thread.ident)
    start = time.clock_gettime(clock)
    while time.clock_gettime(clock) < start + 0.2:
        time.sleep(0.01)
"""


def run(call, rest):
    program = PROGRAM.format(call) + rest
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()


@pytest.mark.parametrize("call", ENDLESS)
def test_another_thread_runs_and_ctrl_c_stops_the_search(call):
    rest = """
def press_ctrl_c():
    await_search(threading.main_thread())
    os.kill(os.getpid(), signal.SIGINT)

signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Thread(target=press_ctrl_c).start()
try:
    search()
except KeyboardInterrupt:
    print(tp.plan('ring:4', 'allreduce', 1024).seconds)
"""
    assert float(run(call, rest)) == tp.plan("ring:4", "allreduce", 1024).seconds


def test_a_signal_handler_may_plan_too():
    rest = """
def handle(*_):
    global calls
    calls += 1
    tp.plan('ring:4', 'allreduce', 1024)
    if calls == 3:
        print(calls)
        raise SystemExit
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.05)

calls = 0
signal.signal(signal.SIGVTALRM, handle)
signal.setitimer(signal.ITIMER_VIRTUAL, 0.2)
search()
"""
    assert run(ENDLESS[0], rest) == "3"


@pytest.mark.parametrize("call", [ENDLESS[0], "while True: tp.plan('ring:4', 'allreduce', 1024)"])
def test_python_exits_cleanly_beside_a_busy_daemon(call):
    rest = """
thread = threading.Thread(target=search, daemon=True)
thread.start()
await_search(thread)
print(thread.is_alive())
"""
    assert run(call, rest) == "True"


def test_threads_share_a_planner_and_a_growing_topology():
    cluster = tp.load("dgx-h100", nodes=2)
    sizes = [4**n for n in range(3, 7)]
    expected = [tp.plan(cluster, "allgather", size) for size in sizes]
    picture = tp.to_svg(cluster)
    planner = tp.Planner(cluster, "allgather")
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(tp.to_svg, [cluster] * 4)) == {picture}
        plans = pool.map(planner.plan, sizes)
        matrices = pool.map(tp.bandwidth_matrix, [cluster] * 8)
        for number in range(200):
            cluster.add_node(f"spare{number}", "switch")
        assert list(plans) == expected
        assert {matrix[0, 1] for matrix in matrices} == {450e9}
