"""Hierarchical clustering by the likelihood of the link."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simfuse.cluster import agglomeration
from simfuse.cluster.distances import Distances
from simfuse.cluster.links import Criterion
from simfuse.cluster.merging import FOLDING_LIMIT, Method, Tree
from simfuse.engine import functions as fn
from simfuse.engine import normal
from simfuse.engine.expression import Expr, Floats
from simfuse.lla.scores import is_table, read_scores, read_table
from simfuse.messages import unknown
from simfuse.options import Options, number, read_options
from simfuse.pairs.functions import all_pairs
from simfuse.plan import Plan

WITHOUT_A_MATRIX = '"lla", "tippett", "average" and "complete" need no matrix.'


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
    """See cluster/likelihoods.pxi."""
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


class Likelihood(NamedTuple):
    """A criterion. Its links and keys are minus those of the core: the greatest wins."""

    method: Method
    link: Callable[[Expr], Expr]  # of two objects, from their z
    heights: Callable[[Floats], Floats]  # from the merges' keys
    can_be_cut: bool = False  # whether those heights rise, and stay apart


CRITERIA = {
    "lla": Likelihood(Method.SINGLE, log_log, below_first, True),
    "tippett": Likelihood(Method.SINGLE, log_log, lambda keys: -np.expm1(-np.exp(-keys))),
    "average": Likelihood(Method.MEAN_LIKELIHOOD, folded, unfolded, True),
    "complete": Likelihood(Method.COMPLETE, bounded, upper_normal, True),
    "fisher": Likelihood(Method.FISHER, surprise, upper_tail),
    "uniform": Likelihood(Method.UNIFORM, folded, upper_tail),
    "normal": Likelihood(Method.NORMAL, bounded, upper_normal),
    "maximum": Likelihood(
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
    types: Any = None,
    w: Any = None,
    memory: float | None = None,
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
    z : table, or condensed vector
        What `similarity` takes; or z-scores, greater for more alike, as from it or from
        `association`. For probabilities, pass ``scipy.special.ndtri(P)``.
    method : str
        The first four need no matrix of z-scores. The others store one.
    epsilon : float
        In [0, 1]: how much "lla" and "tippett" hold large clusters back. 0 is single linkage.
    heights : {"auto", "criterion", "order"}
        "criterion" gives 1 - criterion, or for "lla" 1 + the first merge's criterion less
        this one's (an infinite z merges at 0, and is not counted as first). "order" gives
        1, 2, ... "auto" takes the first for "lla", "average" and "complete"; the others'
        heights round to 1 or fall, so that SciPy cannot cut them.
    types, w
        For a table, as in `similarity`.
    memory : number, optional
        As in `simfuse.cluster.linkage`.
    checks : bool
        Refuse a vector with positive values and no negative one, which is probably distances,
        and a square, symmetric table.
    workers, progress
        As in `simfuse.pdist`. Threads help only the first four methods much.

    Returns
    -------
    ndarray, shape (n - 1, 4)
        A linkage matrix for `scipy.cluster.hierarchy`.

    Examples
    --------
    >>> sf.lla.linkage([[0], [1], [10], [12]], heights="order")
    array([[0., 1., 1., 2.],
           [2., 3., 2., 2.],
           [4., 5., 3., 4.]])
    """
    merging = read_merging(method, epsilon, heights, memory)
    options = read_options(workers, progress)
    if is_table(z):
        return merging.of_table(read_table(z, types, w, options, checks))
    return merging.of_scores(*read_scores(z, types, w, checks), options)


def read_merging(method: str, epsilon: float, heights: str, memory: Any) -> Merging:
    if method not in CRITERIA:
        raise unknown("method", str(method), CRITERIA)
    if not 0 <= number(epsilon, "epsilon") <= 1:
        raise ValueError(f"epsilon must lie in [0, 1], not {epsilon}")
    if heights not in ("auto", "criterion", "order"):
        raise ValueError(f'heights must be "auto", "criterion" or "order", not {heights!r}')
    chosen = CRITERIA[method]
    by_criterion = chosen.can_be_cut if heights == "auto" else heights == "criterion"
    penalty = float(epsilon) if chosen.method == Method.SINGLE else 0
    criterion = Criterion(chosen.method, penalty, negated(chosen.link, of_minus_z=True))
    return Merging(method, criterion, by_criterion, agglomeration.read_memory(memory))


@functools.cache  # since programs are kept by function
def negated(link: Callable[[Expr], Expr], of_minus_z: bool) -> Callable[[Expr], Expr]:
    return lambda value: -link(-value if of_minus_z else value)


class Merging(NamedTuple):
    name: str
    criterion: Criterion  # on -z
    by_criterion: bool
    limit: float | None  # on the memory

    def of_table(self, plan: Plan) -> Floats:
        n, limit = plan.tables[0].shape[0], self.limit
        self.check_room(n)
        # The pass that reduces the scores can leave them in memory, and no other is needed.
        if agglomeration.may_store(n, limit) or not self.criterion.is_reducible:
            left = (
                agglomeration.left_by_matrix(n, limit) if self.criterion.is_reducible else limit
            )
            return self._replace(limit=left).of_scores(all_pairs(plan), n, plan.options, True)
        distances = Distances.of_plan(plan).mapped(operator.neg)
        return self.as_matrix(agglomeration.merge_distances(distances, self.criterion, limit))

    def of_scores(
        self, z: NDArray[Any], n: int, options: Options, is_own: bool = False
    ) -> Floats:
        if not is_own:
            self.check_room(n)
        if agglomeration.is_merged_at_once(n, self.criterion, self.limit, is_stored=True):
            on_z = self.criterion._replace(link=negated(CRITERIA[self.name].link, False))
            return self.as_matrix(agglomeration.merge_condensed(z, n, on_z, options, is_own))
        distances = Distances.of_condensed(z, n, options, "z").mapped(operator.neg)
        return self.as_matrix(
            agglomeration.merge_distances(distances, self.criterion, self.limit)
        )

    def check_room(self, n: int) -> None:
        if not self.criterion.is_reducible:
            what = f'The method "{self.name}"'
            agglomeration.check_matrix_fits(n, self.limit, what, WITHOUT_A_MATRIX)

    @np.errstate(all="ignore")
    def as_matrix(self, tree: Tree) -> Floats:
        Z, heights = tree.as_matrix(), CRITERIA[self.name].heights
        Z[:, 2] = heights(0 - Z[:, 2]) if self.by_criterion else np.arange(1, tree.n)
        return Z
