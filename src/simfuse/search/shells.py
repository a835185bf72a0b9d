"""Screens rows that lie on a sphere, for queries that do not.

From inside, all such rows are about equally far, and boxes rule out few. But with the centre
as the origin, and for any t > 0,

    |x - q|^2 = t |x - q / t|^2 + (1 - t) |x|^2 + (1 - 1 / t) |q|^2.

So a query has the same neighbours as its projection onto the sphere, where boxes work well.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from simfuse.composing import definition_of, resolve
from simfuse.engine.expression import Floats
from simfuse.engine.sinks.nearest import nearest
from simfuse.options import FLOAT64, Options
from simfuse.plan import search_plan
from simfuse.search import boxes
from simfuse.search.task import Best, Found, Task

MOST_COLUMNS, FEWEST_QUERIES, FEWEST_PAIRS = 6, 512, 10_000_000
SAMPLE = 32  # rows, and queries
THICKEST = 1e-6  # of the shell, as a share of the radius
DEPTH = 0.2  # the same, for how far from it the usual query has to be
SPARE = 2  # rows in a shortlist beyond the k, of which the last bounds all others


def squares(points: Floats) -> Floats:
    return np.einsum("ij,ij->i", points, points)


def sample_of(values: Any) -> Any:
    return values[:: len(values) // SAMPLE + 1]


def center_of(points: Floats, queries: Floats) -> Floats | None:
    """Of the sphere that the points lie on, if the queries are well away from it."""
    points = points[squares(points) < 1e70]
    if len(points) < 2 * (points.shape[1] + 1):
        return None
    offsets = points[1:] - points[0]
    center = points[0] + np.linalg.lstsq(2 * offsets, squares(offsets), rcond=None)[0]
    radii = np.sqrt(squares(points - center))
    if not np.ptp(radii) < THICKEST * radii[0]:
        return None
    is_away = np.abs(np.sqrt(squares(queries - center)) / radii[0] - 1) > DEPTH
    return center if is_away.mean() > 0.5 else None


def by_boxes(task: Task, k: int) -> Best:
    return boxes.find_best(task, k) or nearest(task.pairs, k, task.options, task.limit)


def suits(task: Task, k: int) -> bool:
    pairs, (n, count), m = task.pairs, task.pairs.rows.shape, task.pairs.left.shape[0]
    if pairs.right is None or pairs.own is not None or task.options.dtype != FLOAT64:
        return False
    is_large = m >= FEWEST_QUERIES and m * n >= FEWEST_PAIRS
    return is_large and 2 <= count <= MOST_COLUMNS and boxes.saves_time(task, k + SPARE)


@np.errstate(all="ignore")
def find_best(task: Task, k: int) -> Best | None:
    if not suits(task, k) or (embedding := task.embedding) is None or embedding.p != 2:
        return None
    sides = task.pairs.rows, task.pairs.left
    center = center_of(*(embedding.points(sample_of(side.values)) for side in sides))
    if center is None:
        return None
    points, queries = (boxes.points_of(side, embedding) for side in sides)
    if points is None or queries is None:
        return None
    points, queries = points - center, queries - center
    inner, outer = np.nanmin(radii := squares(points)), np.nanmax(radii)
    if not outer - inner < 4 * THICKEST * outer or outer < 1e-70:
        return None
    norms = squares(queries)
    t = np.fmax(np.sqrt(norms / outer), 1e-30)
    options = Options(task.options.workers, task.options.progress)
    euclidean = definition_of(resolve("euclidean", {}))
    plan = search_plan(euclidean, options, points, queries / t[:, None], False)
    gaps, rows = by_boxes(Task(plan, plan.search("values")[0]), k + SPARE)

    task = task._replace(plan=task.plan.using(options=task.options._replace(progress=False)))
    is_listed = rows[:, :-1] < len(points)
    starts = np.append(0, is_listed.sum(axis=1).cumsum())
    listed = task.pairs._replace(starts=starts, candidates=rows[:, :-1][is_listed])
    values, indices = nearest(listed, k, task.options, task.limit)

    # No other row is nearer than this, allowing for the rounding of the points and the sum.
    size = np.sqrt(outer) + np.sqrt(norms)
    least = t * gaps[:, -1] ** 2 + (1 - t) * np.where(t < 1, inner, outer) + norms - norms / t
    error = (embedding.error + 1e-15) * 2 * len(center) * (size + np.abs(center).sum())
    beyond = np.sqrt(least - 1e-13 * size**2) - error
    reach = task.length(embedding, np.minimum(values[:, -1], task.limit))
    if len(rest := np.flatnonzero(~(reach < beyond))):
        values[rest], indices[rest] = by_boxes(task._replace(pairs=task.subset(rest)), k)
    return values, indices


def find_within(task: Task) -> Found | None:
    """A limit that reaches a sphere from inside takes in much of it."""
    return None
