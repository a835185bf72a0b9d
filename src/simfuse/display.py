"""Small tables, for a terminal and for a notebook."""

from __future__ import annotations

import datetime as dt
from collections.abc import Sequence
from typing import Any

import numpy as np

MOST_ROWS = 100
LONGEST_LABEL = 40


def one_line(label: Any, longest: int = LONGEST_LABEL) -> str:
    text = " ".join(str(label).splitlines())
    return text if len(text) <= longest else text[: longest - 1] + "…"


def show_pair(x: Any, y: Any, longest: int = LONGEST_LABEL) -> tuple[str, str]:
    """Two cells of a user's. Long fractions are rounded, unless they would then look equal."""
    left, right = show_cell(x), show_cell(y)
    if left == right and isinstance(x, float) and x != y:
        left, right = str(x), str(y)
    return one_line(left, longest), one_line(right, longest)


def show_cell(cell: Any) -> str:
    if cell is None:
        return "missing"
    if isinstance(cell, float):
        is_short = float(text := f"{cell:.12g}") == cell
        return text if is_short else f"{cell:.6g}"
    if isinstance(cell, np.datetime64):
        return str(np.datetime_as_string(cell, "auto")).replace("T", " ")
    if isinstance(cell, set | frozenset):
        return f"{{{', '.join(sorted(map(str, cell)))}}}"
    return str(cell).removesuffix(" 00:00:00" if isinstance(cell, dt.datetime) else "")


def as_cells(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> list[list[str]]:
    if len(rows) > MOST_ROWS:
        rows = [*rows[: MOST_ROWS // 2], ["..."] * len(header), *rows[-MOST_ROWS // 2 :]]
    return [
        [f"{cell:.6g}" if isinstance(cell, float) else str(cell) for cell in row]
        for row in (header, *rows)
    ]


def as_text(header: Sequence[str], rows: Sequence[Sequence[Any]], footer: str = "") -> str:
    cells = as_cells(header, rows)
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
    return "\n".join([*lines, footer]).rstrip()


def as_html(header: Sequence[str], rows: Sequence[Sequence[Any]], footer: str = "") -> str:
    from html import escape

    def line(row: Sequence[str], tag: str) -> str:
        cells = (f'<{tag} style="text-align:left">{escape(cell)}</{tag}>' for cell in row)
        return f"<tr>{''.join(cells)}</tr>"

    head, *body = as_cells(header, rows)
    lines = "".join(line(row, "td") for row in body)
    # The classes keep notebooks from reading a $ in a label as mathematics.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><table><thead>{line(head, "th")}</thead>'
        f"<tbody>{lines}</tbody></table><p>{escape(footer)}</p></div>"
    )
