"""Puts the jobs of runs that were saved with --benchmark-json on the manual's page."""

import argparse
import json
from pathlib import Path

from bench import chart, report
from bench.jobs import JOBS, timed_jobs

START, END = "<!-- bench.publish writes this table. -->", "<!-- End of the table. -->"


def job_row(label, cell):
    ours, peer = (cell["contenders"][name]["seconds"] for name in ("simfuse", cell["fastest"]))
    theirs = f"{cell['fastest']}: {report.duration(peer)}"
    return [label, report.duration(ours), theirs, report.ratio(cell["speedup_over_fastest"])]


def main():
    parser = argparse.ArgumentParser("python -m bench.publish", description=__doc__)
    parser.add_argument("runs", type=Path, nargs="+", metavar="JSON")
    parser.add_argument("--page", type=Path, default=Path("docs/performance.md"))
    options = parser.parse_args()
    jobs = timed_jobs([json.loads(path.read_bytes())["simfuse"] for path in options.runs])
    if lacking := [label for label in JOBS if label not in jobs]:
        parser.error(f"no run has timed these beside a peer: {lacking}")
    rows = [job_row(*job) for job in jobs.items()]
    table = "\n".join(report.table(["Job", "simfuse", "Fastest peer", "Speed-up"], rows))
    head, rest = options.page.read_text(encoding="utf-8").split(START)
    text = f"{head}{START}\n\n{table}\n\n{END}{rest.split(END)[1]}"
    options.page.write_text(text, encoding="utf-8")
    chart.draw(jobs, options.page.parent / "pictures" / "speed.png")


if __name__ == "__main__":
    main()
