"""A run's results as plain data: what JSON holds, and all that reports need."""

import math

from bench.declarations import OURS
from bench.results import group_verdicts
from bench.targets import FASTEST, AtMost


def of_verdict(verdict):
    target, speedup, status = verdict
    ratio = 1 / speedup if speedup and isinstance(target, AtMost) else speedup
    return {"target": str(target), "ratio": ratio, "status": status}


def of_contender(result, name):
    calls, best = result.calls(name), result.best(name)
    notes = {result.problems.get(call.label) for call in calls} - {None}
    if best and best.label not in result.problems:
        notes.discard("inexact")  # that was a slower setting
    return {
        "seconds": result.seconds[best.label] if best else None,
        "speedup": None if name == OURS else result.speedup(name),
        "notes": sorted(notes) + (["scaled"] if best and best.shrink > 1 else []),
    }


def of_result(result):
    workload, speedup = result.workload, result.speedup(FASTEST)
    limit, bound = result.limit or (None, None)
    return {
        "suite": workload.suite,
        "name": workload.name,
        "seconds": result.seconds,
        "contenders": {call.name: of_contender(result, call.name) for call in workload.calls},
        "fastest": result.best(FASTEST).name if speedup else None,
        "speedup_over_fastest": speedup,
        "share": limit / result.seconds[OURS] if bound else None,
        "bound": bound,
        "targets": list(map(of_verdict, result.verdicts())),
    }


def of_run(results, machine):
    cells = [of_result(result) for result in results if result.seconds or result.problems]
    cells.sort(key=lambda cell: cell["speedup_over_fastest"] or math.inf)
    groups = [{"group": group} | of_verdict(each) for group, each in group_verdicts(results)]
    return {"machine": machine, "workloads": cells, "groups": groups}
