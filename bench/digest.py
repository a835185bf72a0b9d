"""The short form of some runs, for the manual's performance page."""

import statistics

from bench import report
from bench.declarations import OURS

MARK = "<!-- bench.publish writes the rest of this page. -->"
ONLY_SUMMARISED = ("survey", "one-thread")


def speedup_over(cell, name):
    return cell["contenders"].get(name, {}).get("speedup")


def spread(speedups):
    if not (known := sorted(filter(None, speedups))):
        return ""
    mean, low, high = map(report.ratio, (statistics.geometric_mean(known), known[0], known[-1]))
    return f"{mean} ({low} to {high})" if len(known) > 1 else mean


def summary(runs):
    rows = [
        [
            suite,
            report.isa(run),
            str(len(cells)),
            spread(speedup_over(cell, "SciPy") for cell in cells),
            spread(cell["all_peers"] and cell["speedup_over_fastest"] for cell in cells),
        ]
        for run in runs
        for suite, cells in report.suites(run).items()
    ]
    header = ["Suite", "ISA", "Workloads", "Over SciPy", "Over the fastest peer"]
    return report.table(header, [row for row in rows if any(row[3:])])


def misses(runs):
    rows = [
        [report.isa(run), name, each["target"], report.ratio(each["ratio"])]
        for run in runs
        for name, each in [
            *((group["group"], group) for group in run["groups"]),
            *((cell["name"], each) for cell in run["workloads"] for each in cell["targets"]),
        ]
        if each["status"].startswith("MISSED")
    ]
    return report.table(["ISA", "Workload", "Target", "Measured"], rows) if rows else ["None."]


def workload_row(cell):
    others = (
        f"{name} {report.ratio(speedup)}"
        for name in cell["contenders"]
        if (speedup := speedup_over(cell, name))
    )
    ours = report.contender_cell(cell["contenders"][OURS])
    return [cell["name"], ours, ", ".join(others), report.share_cell(cell)]


def every_workload(run):
    header = ["Workload", OURS, "Others' time over that", "Share of limit"]
    for suite, cells in report.suites(run).items():
        if suite not in ONLY_SUMMARISED:
            yield from ["", f"### {suite}", ""]
            yield from report.table(header, list(map(workload_row, cells)))


def markdown(runs):
    """The first run is the one that is listed in full."""
    machine = {key: value for key, value in runs[0]["machine"].items() if key != "Command"}
    sections = {
        "Machine": [f"- {key}: {value}" for key, value in machine.items()],
        "Summary": ["Geometric means of the speed-ups, and their range.", "", *summary(runs)],
        "Where a peer wins": report.losses([c for run in runs for c in run["workloads"]]),
        "Missed targets": misses(runs),
        "The fixed workloads": list(every_workload(runs[0]))[1:],
    }
    return "\n\n".join("\n".join([f"## {name}", "", *text]) for name, text in sections.items())


def rewrite(page, runs):
    text = page.read_text(encoding="utf-8")
    head = text[: text.index(MARK)]
    page.write_text(f"{head}{MARK}\n\n{markdown(runs)}\n", encoding="utf-8")
