"""Calls from many threads, calls after a fork, and the pool under strain."""

import signal
import threading
import time

import pytest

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
