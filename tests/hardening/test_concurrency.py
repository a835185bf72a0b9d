"""Calls from many threads, calls after a fork, and the pool under strain."""

import os
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import simfuse as sf
from simfuse.engine.threads import run_tasks
from tests.support import every_call
from tests.support.common import assert_same, run_python, sample


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs signals to a thread")
@pytest.mark.usefixtures("ctrl_c_raises")
def test_ctrl_c_while_waiting_for_the_last_thread():
    both_busy, finished = threading.Barrier(2), []

    def perform(_):
        both_busy.wait(60)
        if threading.current_thread() is not threading.main_thread():
            time.sleep(0.1)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            time.sleep(0.1)
            finished.append(True)

    with pytest.raises(KeyboardInterrupt):
        run_tasks(range(2), lambda: perform, 2)
    assert finished


def test_no_more_threads_than_tasks():
    started = []
    run_tasks(range(3), lambda: started.append(True) or str, 100)
    assert len(started) == 3


@pytest.mark.parametrize("available", [0, 1])
def test_a_call_makes_do_with_the_threads_that_start(monkeypatch, available):
    X, start, asked = sample("euclidean", 1000, 50), threading.Thread.start, []

    def start_or_fail(thread):
        asked.append(thread)
        if len(asked) > available:
            raise RuntimeError("can't start new thread")
        start(thread)

    monkeypatch.setattr(threading.Thread, "start", start_or_fail)
    assert_same(sf.pdist(X, workers=4), sf.pdist(X, workers=1))
    assert len(asked) > available


@pytest.fixture
def frequent_switches():
    previous = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(previous)


def all_at_once(tasks):
    barrier = threading.Barrier(len(tasks))

    def perform(task):
        barrier.wait(600)
        return task()

    with ThreadPoolExecutor(len(tasks)) as pool:
        return list(pool.map(perform, tasks))


def test_every_function_at_once(tmp_path, frequent_switches):
    calls = every_call.calls(600, tmp_path)
    names = [*calls, *calls]
    for name, found in zip(names, all_at_once([calls[name] for name in names]), strict=True):
        assert every_call.agree(found, calls[name]()), name


@pytest.mark.parametrize(
    "measure",
    [
        *map(sf.measure, ["cosine", "seuclidean", "mahalanobis", "gower", "lla"]),
        sf.Combine([([0, 1, 2], "euclidean"), "correlation"]),
    ],
    ids=repr,
)
def test_threads_share_a_fitted_measure(measure, frequent_switches):
    """Its first use is in the threads, so they also race to compile its programs."""
    X = every_call.rows(300)
    shared, alone = measure.fit(X), measure.fit(X)
    tables = [X[top:] for top in range(8)]
    found = all_at_once([lambda A=A: sf.csim(A, X, shared, workers=2) for A in tables])
    for A, actual in zip(tables, found, strict=True):
        assert_same(actual, sf.csim(A, X, alone, workers=1))


FORKS = """
import os, pathlib, signal, sys, threading
from tests.support import every_call

calls = every_call.calls(600, pathlib.Path(sys.argv[1]))
expected = {name: call() for name, call in calls.items()}
stop = threading.Event()

def keep_busy():
    while not stop.is_set():
        calls["pdist"](), calls["kneighbors"]()

threading.Thread(target=keep_busy).start()
for _ in range(3):
    if os.fork() == 0:
        signal.alarm(150)  # a child that hangs must not outlive the test
        os._exit(sum(not every_call.agree(calls[name](), expected[name]) for name in calls))
    print(os.wait()[1])
stop.set()
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_fork_while_another_thread_is_in_a_call(tmp_path):
    result = run_python("-c", FORKS, str(tmp_path))
    assert result.stdout.split() == ["0"] * 3, result.stderr
