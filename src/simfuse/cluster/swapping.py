"""The search for medoids: swaps one for another row for as long as that lowers the loss.

Two sums by group score all the swaps of a candidate (FasterPAM: Schubert and Rousseeuw 2021).
One pass scores every candidate, and ends the search if none gains. Passes are dear, so between
two of them the best candidates, a shortlist, are searched to the end in the same way.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from simfuse.cluster.assignment import Assignment
from simfuse.cluster.distances import Distances, sums_too_large
from simfuse.engine.expression import Floats
from simfuse.engine.memory import allocate
from simfuse.engine.schedule import Indices, Pairs, Panels
from simfuse.engine.sinks.store import store
from simfuse.engine.sinks.sums import Members, sums_by_group
from simfuse.options import FLOAT64
from simfuse.pairs.condensed import squareform
from simfuse.search.kept import take_rows

SAMPLED, SHORTLISTED = 16, 16  # one row in so many
FEWEST_SAMPLED, SAMPLED_PER_MEDOID = 200, 10
FEWEST_OFFERED, OFFERED_PER_MEDOID = 16, 2
FEW_PAIRS = 1 << 17  # offering them all is quicker than scoring them first
PAIRS_AT_ONCE = 1 << 20
SMALL_MATRIX, DEAR_PAIR = 1 << 20, 3.0  # cells; nanoseconds


class Search:
    """For the loss of some `rows`, which stand for `weights` equal ones each.

    Rows are known by their numbers in `distances`. `advance` gets the pairs that are done.
    """

    def __init__(
        self,
        distances: Distances,
        rows: Indices,
        weights: Floats,
        medoids: Indices,
        advance: Callable[[int], None],
    ) -> None:
        self.distances, self.rows, self.advance = distances, rows, advance
        self.quiet = distances.options._replace(progress=False)
        self.weights = weights[rows]
        self.places = np.full(distances.n, -1)
        self.places[rows] = np.arange(len(rows))
        table = distances.pairs.left
        self.panels = Panels(table if len(rows) == distances.n else take_rows(table, rows))
        self.assignment = Assignment(medoids.copy(), self.lines_of(medoids), self.weights)
        self.most_offered = max(OFFERED_PER_MEDOID * len(medoids), FEWEST_OFFERED)

    def pairs_of(self, candidates: Indices) -> Pairs:
        program, bindings, table = self.distances.pairs[:3]
        left, own = take_rows(table, candidates), self.places[candidates]
        return Pairs(program, bindings, left, self.panels.table, self.panels, own)

    def lines_of(self, candidates: Indices) -> Floats:
        """The distances from each to the rows."""
        lines = allocate((len(candidates), len(self.rows)), FLOAT64, "Ask for fewer clusters.")
        store(self.pairs_of(candidates), lines, self.quiet)
        among = np.flatnonzero((own := self.places[candidates]) >= 0)
        lines[among, own[among]] = 0
        return self.checked(lines, candidates)

    def square_lines(self, candidates: Indices) -> Floats:
        """The same, if its rows are all rows. Each pair is then computed once."""
        n, quiet = self.distances.n, self.distances._replace(options=self.quiet)
        lines = squareform(
            quiet.condensed(np.empty(n * (n - 1) // 2)), workers=self.quiet.workers
        )
        return self.checked(lines if len(candidates) == n else lines[candidates], candidates)

    def checked(self, lines: Floats, candidates: Indices) -> Floats:
        if not (lines.min() >= 0 and lines.max() < np.inf):
            r, c = np.argwhere(~((lines >= 0) & (lines < np.inf)))[0]
            raise self.distances.error(candidates[r], self.rows[c], lines[r, c])
        self.advance(lines.size)
        return lines

    def offer(self, candidates: Indices) -> bool:
        """Swaps in those that gain, and says whether any did."""
        step = PAIRS_AT_ONCE // len(self.rows) + 1
        parts = (candidates[at : at + step] for at in range(0, len(candidates), step))
        return sum(self.assignment.offer(part, self.lines_of(part)) for part in parts) > 0

    def sums(self, pairs: Pairs, left: Indices, places: Indices | slice, shown: bool) -> Floats:
        """`left` are the rows on that side, and `places` those of the other in `rows`."""
        found, right = self.assignment, self.rows[places]
        caps = found.nearest[places], found.second[places], self.weights[places]
        sums = sums_by_group(
            pairs,
            Members(found.labels[places, None], len(found.medoids), caps),
            lambda i, j, value: self.distances.error(left[i], right[j], value),
            self.distances.options if shown else self.quiet,
        )
        if not sums.max() < np.inf:
            raise sums_too_large()
        self.advance(len(left) * len(right) // (1 if pairs.right is not None else 2))
        return sums

    @np.errstate(over="ignore")
    def score(self, candidates: Indices) -> tuple[Indices, Floats]:
        """The candidates, perhaps in another order, and the loss after each one's best swap."""
        if 2 * len(candidates) < len(self.rows) or len(candidates) > len(self.rows):
            sums = self.sums(self.pairs_of(candidates), candidates, slice(None), False)
            return candidates, sums[-1] + sums[:-1].min(axis=0)
        places, distances = self.places[candidates], self.distances
        if not distances.is_stored:  # which are quickest to read in their order
            places = places[stable_order(self.assignment.labels[places])]
        candidates = self.rows[places]
        among = distances.take(candidates).pairs
        sums = self.sums(among, candidates, places, len(self.rows) == distances.n)
        if len(others := np.setdiff1d(np.arange(len(self.rows)), places, assume_unique=True)):
            right = take_rows(distances.pairs.left, self.rows[others])
            sums += self.sums(among._replace(right=right), candidates, others, False)
        return candidates, sums[-1] + sums[:-1].min(axis=0)

    def loss(self) -> float:
        with np.errstate(over="ignore"):
            return float((self.weights * self.assignment.nearest).sum())

    def by_promise(self, candidates: Indices, losses: Floats) -> Indices:
        """The best of each cluster, then the second best of each, and so on."""
        candidates = candidates[np.argsort(losses, kind="stable")]
        labels = self.assignment.labels[self.places[candidates]]
        order, sizes = stable_order(labels), np.bincount(labels)
        ranks = np.empty(len(order), np.int64)
        ranks[order] = np.arange(len(order)) - np.repeat(sizes.cumsum() - sizes, sizes)
        return candidates[stable_order(ranks)]

    def descend(self, candidates: Indices) -> None:
        """Until none of them gains."""
        is_short = len(candidates) <= self.most_offered
        if len(candidates) * len(self.rows) <= (PAIRS_AT_ONCE if is_short else FEW_PAIRS):
            self.assignment.offer(candidates, self.lines_of(candidates), True)
            return
        while True:
            scored, losses = self.score(candidates)
            gains = losses < self.loss()
            if not self.offer(
                self.by_promise(scored[gains], losses[gains])[: self.most_offered]
            ):
                return
            if not is_short:
                self.descend(self.shortlist(scored, losses))

    def shortlist(self, candidates: Indices, losses: Floats) -> Indices:
        count = max(len(candidates) // SHORTLISTED, self.most_offered)
        return self.by_promise(candidates, losses)[:count]


def stable_order(numbers: Indices) -> Indices:
    """NumPy sorts narrow integers by their digits, in linear time."""
    return np.argsort(numbers.astype(np.min_scalar_type(numbers.max(initial=0))), kind="stable")


def is_small(distances: Distances) -> bool:
    """Whether its whole matrix is quicker than the passes, and takes at most 25 MB to make."""
    if distances.n**2 > 2 * PAIRS_AT_ONCE:
        return False
    return distances.n**2 <= SMALL_MATRIX or distances.pairs.job().pair_cost > DEAR_PAIR


def search_medoids(
    distances: Distances,
    weights: Floats,
    candidates: Indices,
    start: Indices | int,
    rng: np.random.Generator,
    advance: Callable[[int], None],
) -> Assignment:
    """`start` holds the first medoids, or is their number."""
    everyone, estimates, is_whole = np.arange(distances.n), None, is_small(distances)
    if isinstance(start, int):
        count = max(len(candidates) // SAMPLED, SAMPLED_PER_MEDOID * start, FEWEST_SAMPLED)
        drawn = rng.permutation(candidates)[:count]
        start = drawn[:start]
        if 2 * count < len(candidates) and not is_whole:
            sample = Search(distances, drawn := np.sort(drawn), weights, start, advance)
            sample.descend(drawn)
            start = sample.assignment.medoids
            if not distances.is_stored:  # or a sample would take as long to read as all
                estimates = sample.score(candidates)
    search = Search(distances, everyone, weights, start, advance)
    if is_whole:
        search.assignment.offer(candidates, search.square_lines(candidates), True)
        return search.assignment
    if estimates is not None:
        search.descend(search.shortlist(*estimates))
    search.descend(candidates)
    return search.assignment
