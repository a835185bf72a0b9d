"""A run's results as Markdown, and as plain data for JSON."""

import math

from bench.declarations import OURS
from bench.results import group_verdicts
from bench.targets import FASTEST, AtMost

LEGEND = (
    "Times are the best round. Beside a contender is its time over simfuse's. A scaled time "
    "was taken on fewer rows. A partial verdict lacks a workload or a contender."
)


def worst_first(results):
    ran = [result for result in results if result.seconds or result.problems]
    return sorted(ran, key=lambda result: result.speedup(FASTEST) or math.inf)


def duration(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= size * 0.9995:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds / 1e-6:.3g} µs"


def ratio(value):
    return f"{value:.0f}x" if value >= 100 else f"{value:.3g}x"


def contender_cell(result, name):
    calls, best = result.calls(name), result.best(name)
    notes = sorted({result.problems.get(call.label) for call in calls} - {None})
    if best is None:
        return ", ".join(notes)
    if name != OURS and (speedup := result.speedup(name)):
        notes.insert(0, ratio(speedup))
    if best.shrink > 1:
        notes.append("scaled")
    return duration(result.seconds[best.label]) + (f" ({', '.join(notes)})" if notes else "")


def verdict_cell(verdict):
    target, speedup, status = verdict
    if speedup is None:
        return f"{target}: {status}"
    return (
        f"{target}: {ratio(1 / speedup if isinstance(target, AtMost) else speedup)}, {status}"
    )


def table(header, rows):
    return ["| " + " | ".join(row) + " |" for row in (header, ["---"] * len(header), *rows)]


def suite_table(results):
    names = dict.fromkeys(call.name for result in results for call in result.workload.calls)
    rows = [
        [
            result.workload.name,
            *(contender_cell(result, name) for name in names),
            "; ".join(map(verdict_cell, result.verdicts())),
        ]
        for result in results
    ]
    return table(["Workload", *names, "Targets"], rows)


def markdown(results, machine):
    lines = [f"- {key}: {value}" for key, value in machine.items()] + ["", LEGEND]
    ran = worst_first(results)
    for suite in sorted({result.workload.suite for result in ran}):
        members = [result for result in ran if result.workload.suite == suite]
        lines += ["", f"### {suite}", "", *suite_table(members)]
    if rows := [[group, verdict_cell(verdict)] for group, verdict in group_verdicts(results)]:
        lines += ["", "### geometric means", "", *table(["Group", "Target"], rows)]
    return "\n".join(lines)


def plain_verdict(verdict):
    return verdict._asdict() | {"target": str(verdict.target)}


def plain_data(results, machine):
    workloads = [
        {
            "suite": result.workload.suite,
            "name": result.workload.name,
            "seconds": result.seconds,
            "scaled": [call.label for call in result.workload.peers if call.shrink > 1],
            "problems": result.problems,
            "speedup_over_fastest": result.speedup(FASTEST),
            "targets": list(map(plain_verdict, result.verdicts())),
        }
        for result in worst_first(results)
    ]
    groups = [{"group": group} | plain_verdict(each) for group, each in group_verdicts(results)]
    return {"machine": machine, "workloads": workloads, "groups": groups}
