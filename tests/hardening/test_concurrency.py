"""Calls from many threads, calls after a fork, and the pool under strain."""

import signal
import threading
import time

import pytest
from conftest import assert_same, sample

import simfuse as sf
from simfuse.engine.threads import run_tasks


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
