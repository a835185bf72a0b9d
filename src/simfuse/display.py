"""Small tables, for a terminal and for a notebook."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

MOST_ROWS = 100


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
