"""Which type a column has, if the user does not say."""

from __future__ import annotations

import datetime as dt
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np

from simfuse.inputs import cells as c
from simfuse.inputs.cells import Cells, Collections, Empty, Labels, Quantities
from simfuse.messages import warn

CLOCK = r"\d\d:\d\d(:\d\d(\.\d+)?)?"
ISO_FORMS: dict[str, tuple[re.Pattern[str], Any]] = {
    c.DATES: (
        re.compile(rf"\d{{4}}-\d\d-\d\d([T ]{CLOCK}(Z|[+-]\d\d(:?\d\d)?)?)?"),
        dt.datetime.fromisoformat,
    ),
    c.TIMES: (re.compile(r"([01]\d|2[0-3]):[0-5]\d(:\d\d(\.\d+)?)?"), dt.time.fromisoformat),
}
NUMERAL = re.compile(r"\s*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\s*")
# What a reader leaves as text: decimal commas, thousands marks, currency and per cent.
AMOUNT = re.compile(r"\s*[-+(\u2212]?[$€£]?\s?\d+([.,'\s]\d{3})*([.,]\d+)?\s?[%$€£)]?\s*")
NO_VALUE = re.compile(r"\s*(#?n/?a|nan|null|[-?.]?)\s*", re.IGNORECASE)
FEWEST_ROWS_TO_JUDGE = 50
MOST_LABELS_TO_CHECK = 1000
MOST_STRAYS = 3  # spellings of "missing", say, in a column of numerals or dates


def strays(labels: Sequence[Any], form: re.Pattern[str]) -> list[Any] | None:
    """The labels that are not of this form, or None if they are many."""
    found = []
    for label in labels:
        if not (isinstance(label, str) and form.fullmatch(label)):
            found.append(label)
            if len(found) > MOST_STRAYS:
                return None
    return found


def are_dates(text: Labels) -> bool:
    return any(strays(text.labels, form) == [] for form, _ in ISO_FORMS.values())


def parse_dates(text: Labels, where: str) -> Quantities | None:
    """Text that is all ISO dates, or all times of day."""
    for family, (form, parse) in ISO_FORMS.items():
        if strays(text.labels, form) == []:
            try:
                moments = list(map(parse, text.labels))
            except ValueError as error:
                raise ValueError(
                    f"{where} holds ISO dates, but one is wrong: {error}"
                ) from None
            return c.quantities_of(moments, family, where).take(text.codes)
    return None


def check_not_mixed(text: Labels, where: str) -> None:
    """A reader makes text of numbers if one cell says "n/a". Those are no categories."""
    for family, form in ((c.NUMBERS, NUMERAL), (c.DATES, ISO_FORMS[c.DATES][0])):
        others = strays(text.labels, form)
        if not others:
            continue
        rest = [str(label) for label in text.labels if label not in others]
        unlike_codes = family == c.DATES or any("." in label for label in rest)
        are_gaps = strays(others, NO_VALUE) == []
        if len(rest) >= 10 or ((unlike_codes or are_gaps) and len(rest) > len(others)):
            raise ValueError(
                f"{where} mixes {family} with text: {sorted(others)}. If that means a missing "
                'cell, tell the reader so. If all are categories, declare the column "nominal".'
            )


def warn_of_amounts(text: Labels, where: str) -> None:
    """Plain digits may well be codes, but "39.1" and "3,750" seldom are."""
    others = strays(text.labels, AMOUNT)
    if others is None or strays(others, NO_VALUE) != []:
        return
    amounts = (label for label in text.labels if label not in others)
    if example := next((label for label in amounts if not label.strip().isdigit()), None):
        warn(
            f"{where} holds numbers as text, such as {example!r}, which are compared as "
            'categories. Convert it to numbers, or declare it "nominal".'
        )


def warn_of_spellings(text: Labels, where: str) -> None:
    """Labels that differ only in spaces, Unicode form or case. "Aa" and "AA" may be codes."""
    if text.family != c.TEXT:
        return
    spellings: dict[str, str] = {}
    for label in text.labels[:MOST_LABELS_TO_CHECK]:
        plain = unicodedata.normalize("NFKC", label).strip()
        first = spellings.setdefault(plain.casefold() if len(plain) > 2 else plain, label)
        if first != label:
            warn(
                f"{where} has both {first!a} and {label!a}, which are compared as different "
                'categories. Spell them alike, or declare it "nominal".'
            )
            return


def infer_one(cells: Cells, where: str) -> str:
    if isinstance(cells, Quantities):
        return "binary" if cells.is_boolean else "numeric"
    if isinstance(cells, Labels):
        if cells.is_categorical:
            return "ordinal" if cells.is_ordered else "nominal"
        if are_dates(cells):
            return "numeric"
        check_not_mixed(cells, where)
        warn_of_amounts(cells, where)
        warn_of_spellings(cells, where)
        return "nominal"
    assert isinstance(cells, Collections)
    are_pairs = np.isin(cells.sizes, (-1, 2)).all()
    if cells.kind == "sets" or not are_pairs:
        return "set"
    ends = c.read_array(cells.elements, where)
    if not (isinstance(ends, Quantities) or (isinstance(ends, Labels) and are_dates(ends))):
        return "set"
    if cells.kind == "lists":
        raise ValueError(f'{where} holds lists of two numbers: declare it "interval" or "set"')
    return "interval"


# Where tables differ on a column, the type that says more wins.
PRECEDENCE = ("ordinal", "nominal", "interval", "set", "numeric", "binary")


def infer_type(columns: Sequence[Cells], wheres: Sequence[str]) -> str:
    """For one column as each table has it. Without any value it has nothing to compare."""
    found = {
        infer_one(cells, where)
        for cells, where in zip(columns, wheres, strict=True)
        if not isinstance(cells, Empty)
    }
    return min(found, key=PRECEDENCE.index, default="ignore")


def looks_like_identifier(cells: Cells, kind: str) -> bool:
    if isinstance(cells, Labels) and kind == "nominal" and cells.family in (c.TEXT, c.OBJECTS):
        known = cells.codes[cells.codes >= 0]
        distinct = np.count_nonzero(np.bincount(known))
        enough = len(cells.codes) >= FEWEST_ROWS_TO_JUDGE <= 2 * len(known)
        return bool(enough and distinct >= 0.9 * len(known))
    if isinstance(cells, Quantities) and cells.family == c.NUMBERS:
        values = cells.counted_from(cells.origin())
        return bool(
            len(values) >= FEWEST_ROWS_TO_JUDGE
            and np.ptp(values) == len(values) - 1
            and (np.sort(values) == round(values.min()) + np.arange(len(values))).all()
        )
    return False
