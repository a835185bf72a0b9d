"""The times of one run, and the speed-ups and verdicts that follow from them."""

import statistics
from dataclasses import dataclass, field
from typing import NamedTuple

from bench.declarations import OURS, Workload
from bench.targets import FASTEST, GeometricMean


class Verdict(NamedTuple):
    target: object
    speedup: float | None
    status: str


@dataclass
class Result:
    workload: Workload
    seconds: dict = field(default_factory=dict)  # by label, already scaled
    problems: dict = field(default_factory=dict)  # by label: "missing", "inexact" or "FAILED"
    limit: tuple | None = None  # the seconds that ours cannot beat, and what sets them

    def calls(self, name):
        if name == FASTEST:
            return [call for call in self.workload.peers if not call.baseline]
        return [call for call in self.workload.calls if call.name == name]

    def best(self, name):
        timed = [call for call in self.calls(name) if call.label in self.seconds]
        return min(timed, key=lambda call: self.seconds[call.label], default=None)

    def speedup(self, name):
        ours, other = self.best(OURS), self.best(name)
        return self.seconds[other.label] / self.seconds[ours.label] if ours and other else None

    def is_complete(self, name):
        return all(call.label in self.seconds for call in self.calls(name))

    def verdicts(self):
        return [judge(each, [self]) for each in self.workload.targets if self.is_held_to(each)]

    def is_held_to(self, target):
        if isinstance(target, GeometricMean):
            return False
        peer, ours = self.best(target.peer), self.best(OURS)
        if ours and self.seconds[ours.label] <= target.ours_above:
            return False
        return not peer or self.seconds[peer.label] > getattr(target, "above", 0)


def judge(target, results):
    """On the geometric mean of `results`. Partial if a call that bears on it has no time."""
    speedups = [result.speedup(target.peer) for result in results]
    known = [speedup for speedup in speedups if speedup is not None]
    if not known:
        return Verdict(target, None, "not measured")
    mean = statistics.geometric_mean(known)
    status = "met" if target.accepts(mean) else "MISSED"
    if None in speedups or not all(result.is_complete(target.peer) for result in results):
        status += " (partial)"
    return Verdict(target, mean, status)


def group_verdicts(results):
    """(group, verdict) for each geometric mean of which some workload has been timed."""
    members = {}
    for result in results:
        for target in result.workload.targets:
            if isinstance(target, GeometricMean):
                members.setdefault(target, []).append(result)
    return [
        (mean.group, judge(mean.target, group))
        for mean, group in members.items()
        if any(result.seconds for result in group)
    ]
