"""Targets on a workload's speed-up: another contender's time over ours."""

from dataclasses import dataclass

FASTEST = "the fastest peer"


@dataclass(frozen=True)
class AtLeast:
    """At least `factor` times as fast as the contender named `peer`."""

    factor: float
    peer: str = FASTEST
    above: float = 0  # seconds: where the peer takes no longer, the target does not apply
    ours_above: float = 0  # nor where simfuse takes no longer

    def accepts(self, speedup):
        return speedup >= self.factor

    def __str__(self):
        return f"at least {self.factor:g}x {self.peer}"


@dataclass(frozen=True)
class AtMost:
    """At most `factor` times the time of the contender named `peer`."""

    factor: float
    peer: str
    ours_above: float = 0

    def accepts(self, speedup):
        return 1 / speedup <= self.factor

    def __str__(self):
        return f"at most {self.factor:g}x the time of {self.peer}"


@dataclass(frozen=True)
class GeometricMean:
    """`target`, for the mean over all the workloads that list this same declaration."""

    group: str
    target: AtLeast | AtMost
