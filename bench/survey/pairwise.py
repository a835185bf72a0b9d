"""The survey's calls of the functions that take a measure."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
from scipy.sparse import coo_array

import simfuse as sf
from bench.agreement import same_graph
from bench.declarations import Workload, ours
from bench.peers import scipy
from bench.survey import rivals
from bench.survey.cells import (
    DISTINCT,
    FORMS,
    HARD_TEXTURES,
    OTHER_FORMS,
    OTHER_TEXTURES,
    ROWS,
    STORED,
    TEXTURES,
    Cell,
    deck,
    draw_shape,
    easy_case,
    has_form,
    sample,
)
from bench.survey.measures import BY_NAME, FAMILIES

K = 5
FEW = (1, 10)
SINGULAR = ("clustered", "few distinct", "parallel")  # textures, for a covariance
# Those whose similarity is 1 - d / max_d, and 1 - d.
UNBOUNDED = ("euclidean", "sqeuclidean", "cityblock", "chebyshev", "canberra")
BOUNDED = ("cosine", "correlation", "hamming", "jaccard", "dice", "braycurtis", "gower")


def distance_function(cell):
    return "pdist" if len(cell.rows) == 1 else "cdist"


def distances(cell):
    function = distance_function(cell)
    return function, ours(function, **cell.our_keywords), rivals.for_matrix(cell, function)


def similarities(cell):
    function = distance_function(cell).replace("dist", "sim")
    reference = scipy.call(distance_function(cell), **cell.keywords)

    def run(*tables):
        values = reference.run(*tables)
        if cell.family.name in UNBOUNDED:
            values /= values.max()
        return np.subtract(1, values, out=values)

    peers = [replace(reference, run=run)] if rivals.has_scipy(cell) else []
    return function, ours(function, **cell.our_keywords), peers


def chunks(cell):
    call = ours("pdist_chunks", **cell.our_keywords)

    def joined(peer):
        def check(result, slices, tolerance):
            peer.check(result, np.concatenate(slices), tolerance)

        return replace(peer, check=check)

    listed = replace(call, run=lambda X: [values for _, values in call.run(X)])
    return "pdist_chunks", listed, list(map(joined, rivals.for_matrix(cell, "pdist")))


def fitted(cell):
    """The reference is fitted beforehand, and the peers need nothing of that."""
    _, call, peers = distances(cell)
    keywords = cell.keywords
    options = {key: value for key, value in cell.our_keywords.items() if key not in keywords}

    @cache
    def measure():
        unfitted = sf.measure(keywords.pop("metric"), **keywords)
        return unfitted.fit(sample(cell.tables(None)[1], 500))

    def run(queries, X):
        return sf.cdist(queries, X, measure(), **options)

    return "cdist, fitted", replace(call, run=run), peers


def search(cell, function, argument):
    """Our call, with the queries first. It may use a tree, so no operations are certain."""
    call = ours(function, **cell.our_keywords)

    def run(*tables):
        return call.run(tables[-1], argument(), queries=tables[0] if len(tables) == 2 else None)

    return replace(call, run=run, operations=call.operations * (cell.columns > 16))


def nearest(cell):
    return "kneighbors", search(cell, "kneighbors", lambda: K), rivals.for_neighbors(cell, K)


def within(cell):
    reference = scipy.call("cdist", **cell.keywords)

    @cache
    def radius():
        queries, X = cell.tables(None)
        return float(np.nanquantile(sf.cdist(sample(queries), X, **cell.our_keywords), 0.01))

    def run(queries, X):
        matrix = reference.run(queries, X)
        places = np.nonzero(matrix <= radius())
        return coo_array((matrix[places], places), shape=matrix.shape)

    def check(*arguments):
        same_graph(*arguments, threshold=radius())

    peers = [replace(reference, run=run, check=check)] if rivals.has_scipy(cell) else []
    return "radius_neighbors", search(cell, "radius_neighbors", radius), peers


def has_similarity(family):
    return family.name in UNBOUNDED + BOUNDED


def learns_nothing(family):
    return not family.learns


def is_named(family):
    return family.in_scipy and not family.learns


# How to make the calls, the range of each table's rows, and which families can be used.
PDIST, CDIST = (distances, [ROWS], bool), (distances, [ROWS, ROWS], bool)
FITTED = (fitted, [FEW, (1000, ROWS[1])], is_named)
FUNCTIONS = [
    PDIST,
    CDIST,
    FITTED,
    (similarities, [ROWS], has_similarity),
    (similarities, [ROWS, ROWS], has_similarity),
    (chunks, [ROWS], bool),
    (nearest, [ROWS], learns_nothing),
    (nearest, [ROWS, ROWS], learns_nothing),
    (within, [ROWS, ROWS], learns_nothing),
]


class Hand:
    """Deals the first card that suits. Those passed over wait, so that all get their turn."""

    def __init__(self, rng, cards):
        self.deck, self.waiting = deck(rng, cards), []

    def deal(self, suits):
        while not any(map(suits, self.waiting)):
            self.waiting.append(next(self.deck))
        return self.waiting.pop(list(map(bool, map(suits, self.waiting))).index(True))


class Kinds:
    def __init__(self, rng):
        self.rng = rng
        self.families, self.forms = Hand(rng, FAMILIES), Hand(rng, FORMS + STORED)
        self.textures = deck(rng, TEXTURES), deck(rng, HARD_TEXTURES)
        self.functions = deck(rng, FUNCTIONS + [PDIST, CDIST] * 4)

    def workload(self, calls, cell):
        cell = replace(cell, seed=int(self.rng.integers(2**32)))
        function, call, peers = calls(cell)
        peers = [rivals.allow(cell, peer) for peer in peers]
        if cell.easy != cell and not any(peer.baseline for peer in peers):
            peers.append(easy_case(calls(cell.easy)[1].run, cell.easy.tables))
        return Workload(f"{function} {cell}", "", cell.tables, call, peers)

    def draw(self, calls, ranges, suits, forms=FORMS, hard=False):
        family = self.families.deal(suits)
        if family.cells in ("numbers", "levels"):
            form = self.forms.deal(lambda form: form in forms and has_form(family, form))
        else:
            form = str(self.rng.choice(OTHER_FORMS.get(family.cells, ["float64"])))
        texture = next(self.textures[hard])
        if family.cells != "numbers" and texture != "uniform":
            texture = str(self.rng.choice([*DISTINCT, *OTHER_TEXTURES.get(family.cells, ())]))
        if family.name == "mahalanobis" and texture in SINGULAR:
            texture = "far"
        if form == "missing":  # or some pairs would share no column
            family = replace(family, columns=(16, family.columns[1]))
        shape = draw_shape(self.rng, family, ranges)
        return self.workload(calls, Cell(family, *shape, form, texture))

    def skinny(self, metric, rows):
        columns = round(2 ** self.rng.uniform(1, 5))
        return self.workload(distances, Cell(BY_NAME[metric], rows, columns))

    def always(self):
        for metric in ("euclidean", "cityblock", "cosine"):
            for rows in ((1, 200_000), (200_000, 3)):
                yield partial(self.skinny, metric, rows)
        yield partial(self.draw, *FITTED)

    def each_function(self):
        return (partial(self.draw, *function) for function in FUNCTIONS)

    def common(self):
        return self.draw(*next(self.functions))
