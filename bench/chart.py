"""A dot for each job, at its speed-up over the fastest peer."""

from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from bench import report

AHEAD, BEHIND = "#0072b2", "#d55e00"


def draw(jobs, path):
    speedups = [cell["speedup_over_fastest"] for cell in jobs.values()]
    colors, rows = [AHEAD if value >= 1 else BEHIND for value in speedups], range(len(jobs))
    figure = Figure(figsize=(8.5, 0.7 + 0.24 * len(jobs)), layout="constrained")
    axes = figure.subplots()
    axes.hlines(rows, 1, speedups, colors)
    axes.scatter(speedups, rows, c=colors)
    for row, value, cell in zip(rows, speedups, jobs.values(), strict=True):
        text = f"  {report.ratio(value)} {cell['fastest']}"
        axes.text(max(value, 1), row, text, va="center", fontsize="small")
    axes.set(xscale="log", xlabel="Speed-up over the fastest peer")
    axes.set(xlim=(min(*speedups, 1) / 1.2, max(speedups) * 5), ylim=(len(jobs) - 0.5, -0.5))
    axes.set_yticks(rows, list(jobs), fontsize="small")
    axes.axvline(1, color="gray", linewidth=1)
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.xaxis.set_minor_locator(NullLocator())
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params("y", length=0)
    figure.savefig(path, dpi=110)
