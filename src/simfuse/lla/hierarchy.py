"""Hierarchical clustering by the likelihood of the link."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simfuse.engine import functions as fn
from simfuse.engine import normal
from simfuse.engine.expression import Expr, Floats
from simfuse.engine.memory import allocate
from simfuse.engine.progress import progress_bar
from simfuse.engine.sinks.store import map_values
from simfuse.engine.threads import count_workers, run_tasks
from simfuse.lla.merging import FOLDING_LIMIT, Agglomeration, Method, Reducible, Rising
from simfuse.lla.scores import read_scores
from simfuse.messages import unknown
from simfuse.options import FLOAT64, Options, number, read_options

LINKS_PER_STEP = 1 << 21
# A round must merge one cluster in this many, which keeps all rounds within O(n^2).
LEAST_YIELD = 12
# Where the links are in cache, the chain is quicker. Those that rounds leave lie far apart.
FEWEST_TO_START_ROUNDS, FEWEST_FOR_A_ROUND = 1500, 500


def bounded(z: Expr) -> Expr:
    return fn.clip(z, -normal.FARTHEST, normal.FARTHEST)


def log_log(z: Expr) -> Expr:
    return -normal.log_minus_log_cdf(z)


def surprise(z: Expr) -> Expr:
    """-log(1 - P), or its logarithm where it comes near to underflow."""
    logarithm, limit = normal.log_tail(z), math.log(FOLDING_LIMIT)
    near = -fn.log1p(-fn.exp(fn.at_least(logarithm, limit)))
    return fn.where(z > 0, -logarithm, fn.where(logarithm > limit, near, logarithm))


def folded(z: Expr) -> Expr:
    """See criteria.pxi."""
    logarithm, limit = normal.log_tail(z), math.log(FOLDING_LIMIT)
    above = z > 0
    near = fn.exp(fn.at_least(logarithm, limit))
    far = logarithm * fn.where(above, 1 / (FOLDING_LIMIT * limit), 1)
    return fn.where(logarithm > limit, fn.where(above, 1 / near, 4 * near), far)


def unfolded(keys: Floats) -> Floats:
    beyond = np.exp(keys * FOLDING_LIMIT * math.log(FOLDING_LIMIT))
    return np.select(
        [keys <= 0, keys <= 2, keys <= 1 / FOLDING_LIMIT], [1, 1 - keys / 4, 1 / keys], beyond
    )


def below_first(keys: Floats) -> Floats:
    """Certain links get the height 0. Measured from one, all the others would be equal."""
    certain = keys > normal.FARTHEST**2 / 4
    return np.where(certain, 0, 1 + (keys[certain.argmin()] - keys))


def upper_normal(keys: Floats) -> Floats:
    from scipy.special import ndtr

    return ndtr(-keys)


def upper_tail(keys: Floats) -> Floats:
    return np.where(keys > math.log(2), np.exp(-keys), 1 - np.exp(keys) / 4)


class Criterion(NamedTuple):
    method: Method
    link: Callable[[Expr], Expr]  # what is stored for two objects
    heights: Callable[[Floats], Floats]  # from the merges' keys
    is_reducible: bool = False
    can_be_cut: bool = False  # whether those heights rise, and stay apart


CRITERIA = {
    "lla": Criterion(Method.LLA, log_log, below_first, True, True),
    "tippett": Criterion(Method.LLA, log_log, lambda keys: -np.expm1(-np.exp(-keys)), True),
    "average": Criterion(Method.AVERAGE, folded, unfolded, True, True),
    "complete": Criterion(Method.COMPLETE, bounded, upper_normal, True, True),
    "fisher": Criterion(Method.FISHER, surprise, upper_tail),
    "uniform": Criterion(Method.UNIFORM, folded, upper_tail),
    "normal": Criterion(Method.NORMAL, bounded, upper_normal),
    "maximum": Criterion(
        Method.MAXIMUM,
        lambda z: normal.log_minus_log_cdf(-z),
        lambda keys: np.exp(-np.exp(keys)),
    ),
}


def linkage(
    z: Any,
    method: str = "lla",
    epsilon: float = 1.0,
    heights: Literal["auto", "criterion", "order"] = "auto",
    *,
    checks: bool = True,
    workers: int | None = None,
    progress: bool = False,
) -> Floats:
    """Merges the two clusters whose link is the least likely by chance, again and again.

    With P = Phi(z) over the m pairs across two clusters, the criteria are:

    ========== ==========================================================================
    "lla"      (max P)^(m^epsilon), on the scale G(p) = -log(-log p)
    "tippett"  the same tree, with that probability as the criterion
    "average"  mean P
    "complete" min P
    "fisher"   the chi-square CDF, 2m degrees of freedom, at -2 sum log(1 - P)
    "uniform"  the CDF of a sum of m uniforms at sum P; a normal one for m > 20
    "normal"   Phi(sum z / sqrt(m))
    "maximum"  1 - (1 - min P)^m
    ========== ==========================================================================

    Parameters
    ----------
    z : array_like
        Condensed z-scores, greater for more alike, as from `similarity` or `association`.
        For probabilities, pass ``scipy.special.ndtri(P)``. It is left unchanged.
    method : str
    epsilon : float
        In [0, 1]: how much "lla" and "tippett" hold large clusters back. 0 is single linkage.
    heights : {"auto", "criterion", "order"}
        "criterion" gives 1 - criterion, or for "lla" 1 + the first merge's criterion less
        this one's (an infinite z merges at 0, and is not counted as first). "order" gives
        1, 2, ... "auto" takes the first for "lla", "average" and "complete"; the others'
        heights round to 1 or fall, so that SciPy cannot cut them.
    checks : bool
        Refuse input with positive values and no negative one, which is probably distances.
    workers, progress
        As in `simfuse.pdist`. Threads help only the first four methods much.

    Returns
    -------
    ndarray, shape (n - 1, 4)
        A linkage matrix for `scipy.cluster.hierarchy`.

    Examples
    --------
    >>> z = sf.lla.similarity([[0], [1], [10], [12]])
    >>> sf.lla.linkage(z, heights="order")
    array([[0., 1., 1., 2.],
           [2., 3., 2., 2.],
           [4., 5., 3., 4.]])
    """
    merging, options = read_merging(method, epsilon, heights), read_options(workers, progress)
    z, n = read_scores(z, None, None, checks)
    return agglomerate(z, allocate(z.shape, FLOAT64), n, merging, options)


class Merging(NamedTuple):
    criterion: Criterion
    epsilon: float
    by_criterion: bool


def read_merging(method: str, epsilon: float, heights: str) -> Merging:
    if method not in CRITERIA:
        raise unknown("method", str(method), CRITERIA)
    if not 0 <= number(epsilon, "epsilon") <= 1:
        raise ValueError(f"epsilon must lie in [0, 1], not {epsilon}")
    if heights not in ("auto", "criterion", "order"):
        raise ValueError(f'heights must be "auto", "criterion" or "order", not {heights!r}')
    criterion = CRITERIA[method]
    by_criterion = criterion.can_be_cut if heights == "auto" else heights == "criterion"
    return Merging(criterion, float(epsilon), by_criterion)


def merge_all(state: Agglomeration, options: Options) -> Iterator[int]:
    """Yields the number of clusters left, every few milliseconds."""

    def share_out(perform: Callable[[int, int], None]) -> None:
        count, rows = state.count, min(state.count // 16, LINKS_PER_STEP // state.count) + 1
        threads = count_workers(options.workers) if count > 1000 else 1
        starts = range(0, count, rows)
        run_tasks(
            starts, lambda: lambda start: perform(start, min(start + rows, count)), threads
        )

    is_large = state.count > FEWEST_TO_START_ROUNDS
    while isinstance(state, Reducible) and is_large and state.count > FEWEST_FOR_A_ROUND:
        share_out(state.choose)
        if not state.pair_up(state.count // LEAST_YIELD):
            break
        share_out(state.update_links)
        state.end_round()
        yield state.count
    while state.count > 1:
        state.advance(LINKS_PER_STEP)
        yield state.count


def agglomerate(
    z: NDArray[Any], links: Floats, n: int, merging: Merging, options: Options
) -> Floats:
    """`links` is the working copy, and may be `z` itself."""
    criterion = merging.criterion
    map_values(criterion.link, z, links, options._replace(progress=False))
    search = Reducible if criterion.is_reducible else Rising
    state, remaining = search(links, n, criterion.method, merging.epsilon), len(z)
    with progress_bar(len(z), options.progress, "merging") as advance:
        for left in merge_all(state, options):
            advance(remaining - math.comb(left, 2))
            remaining = math.comb(left, 2)

    order = np.argsort(-state.keys, kind="stable") if criterion.is_reducible else slice(None)
    Z = np.empty((n - 1, 4))
    with np.errstate(all="ignore"):
        Z[:, 2] = criterion.heights(state.keys[order]) if merging.by_criterion else range(1, n)
    names, sizes = list(range(n)), [1] * n
    for merge, (kept, gone) in enumerate(state.pairs[order].tolist()):
        sizes[kept] += sizes[gone]
        Z[merge, 0], Z[merge, 1], Z[merge, 3] = *sorted((names[kept], names[gone])), sizes[kept]
        names[kept] = n + merge
    return Z
