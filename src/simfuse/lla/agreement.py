"""The consensus of several trees on the same objects."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from simfuse.engine.compiler import compile_pairs
from simfuse.engine.expression import Expr, Floats, Operand
from simfuse.engine.schedule import Pairs
from simfuse.engine.sinks.moments import moments
from simfuse.inputs.tables.taxonomy import Taxonomy
from simfuse.inputs.trees import read_tree
from simfuse.lla.hierarchy import read_merging
from simfuse.lla.objects import plan_of
from simfuse.measures.formulas.lla import EquallyAlike, taxonomy_score
from simfuse.options import Options, read_options


def consensus(
    trees: Iterable[Any],
    method: str = "lla",
    epsilon: float = 0.5,
    heights: Literal["auto", "criterion", "order"] = "auto",
    *,
    w: Any = None,
    return_agreement: bool = False,
    memory: float | None = None,
    workers: int | None = None,
    progress: bool = False,
) -> Any:
    """One tree that sums up several, each read as a `Taxonomy` of the objects.

    Only the order of a tree's heights counts, so trees of any methods and scales mix.

    Parameters
    ----------
    trees : sequence of linkage matrices
        On the same n objects, numbered alike.
    method, epsilon, heights, memory
        As in `linkage`. With ``epsilon=0``, copies of one tree give that tree back, but
        noisy trees chain.
    w : array_like, optional
        A weight for each tree.
    return_agreement : bool
        Also return how close each tree is to the consensus: the rank correlation of
        their cophenetic distances.
    workers, progress
        As in `simfuse.pdist`.

    Returns
    -------
    Z : ndarray, shape (n - 1, 4)
    agreement : ndarray, shape (len(trees),)
        Only with `return_agreement`.

    Examples
    --------
    >>> pairs = [[0, 1, 1, 2], [2, 3, 2, 2], [4, 5, 3, 4]]
    >>> chain = [[0, 1, 1, 2], [2, 4, 2, 3], [3, 5, 3, 4]]
    >>> Z, agreement = sf.lla.consensus([pairs, pairs, chain], return_agreement=True)
    >>> Z[:, :2].tolist(), agreement.round(2)
    ([[0.0, 1.0], [2.0, 3.0], [4.0, 5.0]], array([1.  , 1.  , 0.37]))
    """
    merging = read_merging(method, epsilon, heights, memory)
    options = read_options(workers, progress)
    taxonomies = [
        Taxonomy._from_tree(read_tree(Z, f"trees[{number}]")) for number, Z in enumerate(trees)
    ]
    if not taxonomies:
        raise ValueError("trees must hold at least one linkage matrix")
    n = len(taxonomies[0].categories)
    for number, taxonomy in enumerate(taxonomies):
        if len(taxonomy.categories) != n:
            raise ValueError(
                f"trees[{number}] has {len(taxonomy.categories)} leaves, but trees[0] has {n}"
            )
    if n < 3:
        raise ValueError(f"The trees need at least 3 leaves, not {n}")
    if w is not None and not isinstance(w, Mapping) and np.shape(w) != (len(taxonomies),):
        raise ValueError(f"w must list one weight for each of the {len(taxonomies)} trees")
    objects = np.broadcast_to(np.arange(n)[:, None], (n, len(taxonomies)))
    try:
        Z = merging.of_table(plan_of(objects, taxonomies, w, options, "table"))
    except EquallyAlike:
        raise ValueError("Together, the trees make all pairs equally alike") from None
    if not return_agreement:
        return Z
    return Z, correlations(Taxonomy.from_linkage(Z), taxonomies, options)


def correlations(result: Taxonomy, taxonomies: Sequence[Taxonomy], options: Options) -> Floats:
    def standardized(taxonomy: Taxonomy) -> Expr:
        sizes, ranks = taxonomy.sizes[:-1], taxonomy.mean_ranks[:-1]
        mean = float(np.average(ranks, weights=sizes))
        sd = float(np.sqrt(np.average((ranks - mean) ** 2, weights=sizes)))
        places = Operand(1, lambda *_: taxonomy._places[:, None])
        return (taxonomy_score(taxonomy, *places.cells(0)) - mean) / (sd or np.nan)

    rows, found = result._places, []
    for taxonomy in taxonomies:
        program = compile_pairs(standardized(result) * standardized(taxonomy), single=False)
        (sums,) = moments(Pairs(program, None, rows), options)
        found.append(sums.total / sums.number if sums.number else np.nan)
    return np.clip(found, -1, 1)
