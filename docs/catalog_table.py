"""Rewrites the table in catalog.md from the catalog's entries."""

from pathlib import Path

import simfuse as sf

PAGE = Path(__file__).with_name("catalog.md")
MARKER = "<!-- The rest of this page is written by catalog_table.py. -->\n"


def table():
    rows = [entry.describe() for entry in sf.catalog().values()]
    for row in rows:
        row["name"], row["formula"] = f"`{row['name']}`", f"`{row['formula']}`"
    lines = [map(str.capitalize, rows[0]), ["---"] * len(rows[0]), *map(dict.values, rows)]
    cells = ([cell.replace("|", r"\|") for cell in line] for line in lines)
    return "".join(f"| {' | '.join(line)} |\n" for line in cells)


def page():
    introduction, _ = PAGE.read_text(encoding="utf-8").split(MARKER)
    return f"{introduction}{MARKER}\n{table()}"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
