"""What a workload is made of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import simfuse as sf
from bench import operations
from bench.agreement import same_values
from bench.threads import THREADS

OURS = "simfuse"


@dataclass(frozen=True)
class Call:
    """One contender. Only `run` is timed."""

    name: str  # of calls that share a name, the fastest counts
    run: Callable  # takes the workload's tables
    setting: str = ""  # tells such calls apart
    module: str = "simfuse"  # without it, the call is reported as missing
    prepare: Callable | None = None  # a table -> the form that `run` takes
    convert: Callable | None = None  # the result -> the form that ours has
    check: Callable = same_values  # takes that, our result and the tolerance
    tolerance: float = 1e-9  # relative, or absolute below 1
    lossy: bool = False  # if it disagrees it is marked inexact, and the run goes on
    once: bool = False  # so slow that the call which is checked is its only round
    operations: float = 0  # per pair and column, for the limit
    shrink: int = 1  # time it on 1/shrink of the rows, and multiply by shrink squared
    baseline: bool = False  # other work, as a yardstick: not compared, and never a peer

    @property
    def label(self):
        return f"{self.name}, {self.setting}" if self.setting else self.name

    def bind(self, tables):
        return partial(self.run, *(map(self.prepare, tables) if self.prepare else tables))


@dataclass(frozen=True)
class Workload:
    name: str
    suite: str
    data: Callable  # a random generator -> a tuple of tables
    ours: Call
    peers: Sequence[Call]
    targets: Sequence = ()
    threads: int = THREADS  # for every contender
    budget: float = 0.25  # seconds of rounds for each contender

    @property
    def key(self):
        return f"{self.suite}/{self.name}"

    @property
    def calls(self):
        return [self.ours, *self.peers]


def ours(function, *, prepare=None, **keywords):
    """A call of the public simfuse function of this name."""
    run = partial(getattr(sf, function), **keywords)
    count = 0 if function == "squareform" else operations.per_term(**keywords)
    return Call(OURS, run, prepare=prepare, operations=count)


def baseline(name, function, **keywords):
    """Another simfuse call, to hold ours against."""
    return Call(name, partial(getattr(sf, function), **keywords), baseline=True)
