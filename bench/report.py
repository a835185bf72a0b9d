"""The records of a run, as Markdown."""

LEGEND = (
    "Times are the best round. Beside a contender is its time over simfuse's. A scaled time "
    "was taken on fewer rows. An inexact peer lost digits, and still counts. The share is the "
    "limit over simfuse's time. A partial verdict lacks a workload or a contender."
)
LOSS_COLUMNS = ["Workload", "simfuse", "Fastest peer", "Share of limit"]


def duration(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= size * 0.9995:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds / 1e-6:.3g} µs"


def ratio(value):
    return f"{value:.0f}x" if value >= 100 else f"{value:.3g}x"


def table(header, rows):
    return ["| " + " | ".join(row) + " |" for row in (header, ["---"] * len(header), *rows)]


def contender_cell(contender):
    if not contender:
        return ""
    notes = ([ratio(contender["speedup"])] if contender["speedup"] else []) + contender["notes"]
    if contender["seconds"] is None:
        return ", ".join(notes)
    return duration(contender["seconds"]) + (f" ({', '.join(notes)})" if notes else "")


def verdict_cell(verdict):
    figure = f"{ratio(verdict['ratio'])}, " if verdict["ratio"] else ""
    return f"{verdict['target']}: {figure}{verdict['status']}"


def share_cell(cell):
    return f"{cell['share']:.0%} ({cell['bound']})" if cell["share"] is not None else ""


def suite_table(cells):
    names = dict.fromkeys(name for cell in cells for name in cell["contenders"])
    rows = [
        [
            cell["name"],
            ratio(cell["speedup_over_fastest"]) if cell["fastest"] else "",
            share_cell(cell),
            *(contender_cell(cell["contenders"].get(name)) for name in names),
            "; ".join(map(verdict_cell, cell["targets"])),
        ]
        for cell in cells
    ]
    return table(["Workload", "Over fastest peer", "Share of limit", *names, "Targets"], rows)


def loss_rows(cells):
    return [
        [
            cell["suite"],
            cell["name"],
            contender_cell(cell["contenders"]["simfuse"]),
            f"{cell['fastest']}: {contender_cell(cell['contenders'][cell['fastest']])}",
            share_cell(cell),
        ]
        for cell in cells
        if cell["fastest"] and cell["speedup_over_fastest"] < 1
    ]


def losses(cells):
    rows = loss_rows(cells)
    return table(["Suite", *LOSS_COLUMNS], rows) if rows else ["Nowhere."]


def suites(run):
    """The cells of each suite, worst first."""
    cells = run["workloads"]
    names = sorted({cell["suite"] for cell in cells})
    return {name: [cell for cell in cells if cell["suite"] == name] for name in names}


def markdown(run):
    lines = [LEGEND, ""]
    lines += [f"- {key}: {value}" for key, value in run["machine"].items()]
    for suite, cells in suites(run).items():
        lines += ["", f"### {suite}", "", *suite_table(cells)]
    if rows := [[each["group"], verdict_cell(each)] for each in run["groups"]]:
        lines += ["", "### geometric means", "", *table(["Group", "Target"], rows)]
    return "\n".join([*lines, "", "### where a peer wins", "", *losses(run["workloads"])])
