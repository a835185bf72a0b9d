"""What the two functions, an Index and the adapters share: from a Plan to the neighbours."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simfuse.composing import Measure
from simfuse.engine import functions as fn
from simfuse.engine.schedule import Indices, Pairs, Panels
from simfuse.engine.sinks.nearest import nearest
from simfuse.engine.sinks.within import FOUND, rescore, within
from simfuse.measures.formula import Traits
from simfuse.options import Options, number, whole_number
from simfuse.pairs.condensed import MOST_ROWS
from simfuse.plan import Plan
from simfuse.search import (
    bit_counts,
    boxes,
    byte_products,
    copies,
    gaps,
    inverted_lists,
    rankings,
    samples,
    shells,
)
from simfuse.search.task import Best, Found, Task

if TYPE_CHECKING:
    from scipy.sparse import csr_array

FEWEST_ROWS = 256  # for any screen to pay
NO_K = object()
SCREENS: list[Any] = [
    shells,
    boxes,
    byte_products,
    bit_counts,
    inverted_lists,
    samples,
    rankings,
]
Barred = tuple[Any, Any] | None  # given where the rows are one block of many: see `Pairs`


class Wanted(NamedTuple):
    """The checked keywords of a search."""

    k: int
    limit: float  # on the distance, or on minus the similarity; inf if there is none
    limits_similarity: bool
    include_self: bool
    similarity: bool  # of the values that are returned


class Nearest(NamedTuple):
    values: NDArray[Any]
    indices: Indices
    order: tuple[NDArray[Any], ...]  # what they are sorted by, ahead of the index


def prepare(plan: Plan) -> Plan:
    """A frozen plan, to be kept for many searches."""
    plan = plan.using(panels=(panels := Panels(plan.tables[0])))
    if plan.tables[0].shape[0] >= FEWEST_ROWS and plan.traits.reads_matrix:
        panels.are_packed = not byte_products.prepare(Task(plan, plan.search("values")[0]))
    return plan


def read_wanted(
    options: Options,
    traits: Traits,
    queries: Any,
    k: Any,
    radius: Any = None,
    min_similarity: Any = None,
    include_self: bool = False,
    similarity: bool = False,
) -> Wanted:
    """`k` is NO_K for a graph."""
    if radius is not None and isinstance(radius, str | Measure):
        raise TypeError(
            f"radius must be a number, not {radius!r}. To name a measure, write metric="
        )
    if (radius is None) == (min_similarity is None) and (k is NO_K or radius is not None):
        raise ValueError("Give either radius or min_similarity")
    if include_self and queries is not None:
        raise ValueError("include_self is for a search of X in itself, so give no queries")
    limit, of_similarity = np.inf, min_similarity is not None
    if of_similarity:
        limit = -number(min_similarity, "min_similarity")
        if not limit >= (-1 if traits.has_range else -np.inf):
            allowed = "at most 1" if traits.has_range else "a number"
            raise ValueError(f"min_similarity must be {allowed}, not {min_similarity}")
    elif radius is not None:
        limit = number(radius, "radius")
        if not limit >= (0 if traits.has_range else -np.inf):
            allowed = "at least 0" if traits.has_range else "a number"
            raise ValueError(f"radius must be {allowed}, not {radius}")
    if options.dtype.itemsize == 4:
        with np.errstate(over="ignore"):  # as NumPy would compare it with the result
            limit = float(np.float32(limit))
    if k is NO_K:
        return Wanted(0, limit, of_similarity, bool(include_self), of_similarity)
    return Wanted(
        whole_number(k, "k"), limit, of_similarity, bool(include_self), bool(similarity)
    )


def find_nearest(
    plan_for: Callable[[bool], Plan], wanted: Wanted, barred: Barred = None
) -> Nearest:
    """`plan_for(similarity)` is the plan for the distances, or for the similarities."""
    plan = plan_for(wanted.similarity)
    ranked = searched_pairs(plan, barred, "values", "keys", "hints")
    pairs, options, k = ranked[0], plan.options, wanted.k
    if wanted.include_self:
        own, places = own_values(pairs, options)
        k -= bool((places < len(places)).all())  # a row that is NaN with itself needs k others
    if wanted.limit == np.inf and not wanted.similarity:
        found = ranked_best(plan, ranked, k, np.inf)
    else:
        found = capped_best({wanted.similarity: plan}, plan_for, ranked, wanted._replace(k=k))
    if wanted.include_self:
        found = with_own(own, places, found, wanted.k)
    values, indices, order = found
    if barred is None and wanted.limit == np.inf:
        gaps.warn_of_short_rows(indices, plan, pairs.barred[1])
    if wanted.similarity or values.dtype != options.dtype:
        values = values.astype(options.dtype, copy=False)
        return Nearest(0 - values if wanted.similarity else values, indices, order)
    return found


def capped_best(
    plans: dict[bool, Plan], plan_for: Callable[[bool], Plan], ranked: list[Any], wanted: Wanted
) -> Nearest:
    """The values, the ranking and the limit may each be of distances or of similarities."""

    def plan_of(similarity: bool) -> Plan:
        if similarity not in plans:
            plans[similarity] = plan_for(similarity)
        return plans[similarity]

    pairs, kind, options = ranked[0], wanted.similarity, plans[wanted.similarity].options
    if kind and ranked[1] is not None:  # the distance knows what lies before a saturating step
        kind = False
        ranked = searched_pairs(plan_of(kind), pairs.barred, "values", "keys", "hints")
    is_plain = ranked[1] is None is ranked[2]
    if wanted.limit == np.inf or (is_plain and wanted.limits_similarity == kind):
        found = ranked_best(plans[kind], ranked, wanted.k, wanted.limit)
    else:
        (capped,) = searched_pairs(plan_of(wanted.limits_similarity), pairs.barred, "values")
        scores = ranked[0].bindings.score, capped.bindings.score
        is_shifted, limit = all(score.offset is not None for score in scores), np.inf
        if is_plain and is_shifted:  # which only saves work
            limit = looser(wanted.limit + (-scores[0].offset if kind else scores[0].offset))
        found = ranked_best(plans[kind], ranked, wanted.k, limit)
        values, indices, _ = found
        scored, n = rescored(capped, indices, values, True, options), pairs.rows.shape[0]
        is_beyond = ~(scored <= wanted.limit)
        is_cut = is_beyond.any(axis=1) & (indices[:, -1:] < n).any(axis=1)
        if is_shifted or not any(score.before_users for score in scores):
            is_cut &= (scored[:, -1:] <= looser(wanted.limit)).any(axis=1)
        found = without(is_beyond, found, n)
        if wanted.limits_similarity != kind and is_cut.any():
            among = Task(plans[kind], capped, wanted.limit)
            refill(found, np.flatnonzero(is_cut), among, ranked)
    if kind == wanted.similarity:
        return found
    return found._replace(values=rescored(pairs, found.indices, found.values, True, options))


def looser(limit: float) -> float:
    """By more than rounding."""
    return limit + 1e-4 * (1 + abs(limit)) if limit > -np.inf else np.inf


def unsilenced(pairs: Pairs) -> Pairs:
    """Thin rows have no edge in a symmetric graph, but they do have neighbours."""
    return pairs._replace(barred=(None, pairs.barred[1]))


def rescored(pairs: Pairs, *chosen: Any) -> NDArray[Any]:
    return rescore(unsilenced(pairs), *chosen)


def refill(found: Nearest, cut: Indices, capped: Task, ranked: list[Any]) -> None:
    """Rounding or a user's function may order distances and similarities differently, so
    that rows beyond the k-th are within the limit.

    The queries `cut` are ranked again, among all such rows.
    """

    def of_cut(pairs: Pairs, *listed: Indices) -> Pairs:
        return unsilenced(capped._replace(pairs=pairs).subset(cut, *listed))

    parts = within(of_cut(capped.pairs), capped.limit, capped.options._replace(progress=False))
    kept = np.sort(np.concatenate([np.empty(0, FOUND), *parts]), order=["row", "column"])
    starts = np.searchsorted(kept["row"], np.arange(len(cut) + 1))
    among = [p and of_cut(p, starts, kept["column"]) for p in ranked]
    best = ranked_best(capped.plan, among, found.indices.shape[1], np.inf)
    for whole, part in zip((*found[:2], *found.order), (*best[:2], *best.order), strict=True):
        whole[cut] = part


def with_own(own: NDArray[Any], places: Indices, found: Nearest, k: int) -> Nearest:
    """Each row ahead of its neighbours, as `own_values` gives them."""
    n = len(places)
    first = np.where(places < n, -np.inf, np.inf)
    values, indices = np.hstack([own, found.values]), np.hstack([places, found.indices])
    found = Nearest(values, indices, tuple(np.hstack([first, key]) for key in found.order))
    if indices.shape[1] == k:
        return found
    values, indices, order = without(indices == n, found, n)
    return Nearest(values[:, :k].copy(), indices[:, :k].copy(), tuple(o[:, :k] for o in order))


def ranked_best(plan: Plan, ranked: list[Any], k: int, limit: float) -> Nearest:
    (pairs, keys, hints), options = ranked, plan.options
    if k == 0:
        empty = np.empty((pairs.left.shape[0], 0))
        return Nearest(empty, empty.astype(np.int64), (empty,) * (1 + (hints is not None)))
    if hints is None:
        if pairs.candidates is None:
            ranks, indices = find_best(Task(plan, keys or pairs, limit), k)
        else:
            ranks, indices = nearest(keys or pairs, k, options, limit)
        if keys is None:
            return Nearest(ranks, indices, (ranks,))
        saturated = (ranks < 0) | (ranks >= 1)
        return Nearest(rescored(pairs, indices, ranks, saturated, options), indices, (ranks,))
    # Where a user's function has kept the hints' order, they settle the ties that it made.
    ranks, indices = nearest(hints, k, options)
    values, by_value = nearest(pairs, k, options)
    their_ranks = rescored(hints, by_value, ranks, True, options)
    slack = fn.rounding_slack(np.finfo(options.dtype))
    differ = ~np.isclose(their_ranks, ranks, slack, 0).all(axis=1, keepdims=True)
    found = rescored(pairs, indices, values, differ, options)
    better = differ & (found == values).all(axis=1, keepdims=True)
    order = (values, np.where(better, ranks, their_ranks))
    return Nearest(values, np.where(better, indices, by_value), order)


def find_best(task: Task, k: int) -> Best:
    return copies.find_best(task, k, screened_best) or screened_best(task, k)


def screened_best(task: Task, k: int) -> Best:
    for screen in SCREENS if task.pairs.rows.shape[0] >= FEWEST_ROWS else ():
        if (best := screen.find_best(task, k)) is not None:
            return best
    return nearest(task.pairs, k, task.options, task.limit)


def without(is_dropped: NDArray[np.bool_], found: Nearest, n: int) -> Nearest:
    """The other neighbours move up, and padding follows them."""
    if not is_dropped.any():
        return found
    places = np.argsort(is_dropped, axis=1, kind="stable")

    def moved(array: NDArray[Any], padding: float) -> NDArray[Any]:
        return np.take_along_axis(np.where(is_dropped, padding, array), places, 1)

    order = tuple(moved(key, np.inf) for key in found.order)
    return Nearest(moved(found.values, np.inf), moved(found.indices, n), order)


def own_values(pairs: Pairs, options: Options) -> tuple[NDArray[Any], Indices]:
    """Each row against itself, as a column: padding where that is NaN."""
    n = pairs.rows.shape[0]
    places, unbarred = np.arange(n)[:, None], pairs._replace(own=None, barred=(None, None))
    values = rescore(unbarred, places, np.zeros((n, 1)), True, options)
    return values, np.where(np.isnan(values), n, places)


def find_graph(plan: Plan, wanted: Wanted, barred: Barred = None) -> csr_array:
    (pairs,) = searched_pairs(plan, barred, "values")
    found = find_within(Task(plan, pairs, wanted.limit))
    parts = [(part, "row", "column") for part in found]
    if pairs.right is None:
        parts = [(part, "column", "row") for part in found] + parts
    if wanted.include_self:
        values, places = (column.ravel() for column in own_values(pairs, plan.options))
        diagonal = np.rec.fromarrays([places, places, values], FOUND)
        parts.append((diagonal[places < len(places)], "row", "column"))
    found.clear()
    return as_graph(parts, (pairs.left.shape[0], pairs.rows.shape[0]), plan)


def find_within(task: Task) -> Found:
    for screen in SCREENS if task.pairs.rows.shape[0] >= FEWEST_ROWS else ():
        if (found := screen.find_within(task)) is not None:
            return found
    return within(task.pairs, task.limit, task.options)


def searched_pairs(plan: Plan, barred: Barred, *roles: str) -> list[Any]:
    for at, table in enumerate(plan.tables):
        if (n := table.shape[0]) > MOST_ROWS:
            raise ValueError(f"{plan.arguments[at]} has {n} rows, but the limit is 2^31")
    found = plan.search(*roles)
    if barred is None and gaps.bars_thin_rows(plan.traits, plan.options):
        thin = Task(plan, found[0]).keep(
            "thin", lambda: gaps.find_thin_rows(plan.count_cells())
        )
        barred = (thin if len(plan.tables) == 1 else None, thin)
    return [pairs and pairs._replace(barred=barred) for pairs in found] if barred else found


def as_graph(
    parts: list[tuple[Any, str, str]], shape: tuple[int, int], plan: Plan
) -> csr_array:
    """Each part names its fields for the graph's row and column."""
    from scipy.sparse import csr_array

    index = np.int32 if max(*shape, sum(len(part[0]) for part in parts)) < 2**31 else np.int64

    def joined(field: Callable[[Any], str], kind: Any) -> NDArray[Any]:
        fields = [part[0][field(part)] for part in parts]
        return np.concatenate([np.empty(0), *fields], dtype=kind, casting="unsafe")

    rows, columns = joined(lambda part: part[1], index), joined(lambda part: part[2], index)
    values = joined(lambda _: "value", plan.options.dtype)
    parts.clear()
    values = 0 - values if plan.similarity else values
    if shape[0] == 1:  # SciPy's way through COO takes as long as a search
        order, ends = columns.argsort(), np.array([0, len(columns)], index)
        return csr_array((values[order], columns[order], ends), shape=shape)
    return csr_array((values, (rows, columns)), shape=shape)
