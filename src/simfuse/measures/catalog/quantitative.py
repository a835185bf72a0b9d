"""Measures for rows of numbers, beyond SciPy's. p and q are the rows over their sums."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial

from simfuse.engine import functions as fn
from simfuse.engine.expression import Apply, Expr
from simfuse.engine.isa import Op
from simfuse.inputs.arrays.domains import DISTRIBUTION, NON_NEGATIVE, NON_ZERO, ON_A_SPHERE
from simfuse.measures.catalog.entry import DISSIMILARITY, METRIC, PAPER, PARALLEL_DIST, Entry
from simfuse.measures.formulas.aitchison import Aitchison
from simfuse.measures.formulas.angles import Angle
from simfuse.measures.formulas.composed import Composition, minkowski
from simfuse.measures.formulas.distributions import (
    Bhattacharyya,
    KullbackLeibler,
    OnProportions,
)
from simfuse.measures.formulas.haversine import Haversine
from simfuse.measures.formulas.inner_product import InnerProduct
from simfuse.measures.formulas.shares import Shares
from simfuse.measures.steps.aggregate import MEAN, SUM
from simfuse.measures.steps.compare import (
    ABSDIFF,
    RATIO,
    RELATIVE_DIFF,
    SQDIFF,
    Comparison,
    RelativeDifference,
    fused,
    gaussian,
)
from simfuse.measures.steps.transform import root

absdiff, relative_diff = ABSDIFF.term, RELATIVE_DIFF.term
smaller, product = fused(Op.SMALLER), fused(Op.MULTIPLY)


def root_difference(x: Expr, y: Expr) -> Expr:
    """|sqrt x - sqrt y|, without the cancellation."""
    return absdiff(x, y) / fn.at_least(fn.sqrt(x) + fn.sqrt(y), 1e-300)


def root_excess(x: Expr, y: Expr) -> Expr:
    """sqrt(xy) - min(x, y)."""
    excess = smaller(fn.sqrt(x), fn.sqrt(y)) * root_difference(x, y)
    return fn.summed_as(excess, Op.ROOT_EXCESS, x, y)


def squared_chord(x: Expr, y: Expr) -> Expr:
    return fn.summed_as(fn.power(root_difference(x, y), 2), Op.ROOT_SQDIFF, x, y)


def chi_squared(x: Expr, y: Expr) -> Expr:
    return fn.summed_as(absdiff(x, y) * relative_diff(x, y), Op.CHI_SQUARED, x, y)


def jeffreys(p: Expr, q: Expr) -> Expr:
    return (p - q) * Apply(Op.LOG_QUOTIENT, p, q, 0.0)


SQUARED_RELATIVE = RelativeDifference(
    "relative_diff^2", bounded=True, term=lambda x, y: fn.power(relative_diff(x, y), 2)
)
SQUARED_CHORD = Comparison("sqdiff of roots", degree=1, term=squared_chord)
CHI_SQUARED = RelativeDifference("sqdiff / (x + y)", degree=1, term=chi_squared)
MAX_MIN = Shares("absdiff, min", absdiff, smaller)
EXTENDED_JACCARD = Shares("sqdiff, product", SQDIFF.term, product)

PHILENTROPY = "R philentropy"
entry = partial(Entry, source=PARALLEL_DIST)
of_amounts = partial(entry, domain=NON_NEGATIVE)
of_proportions = partial(entry, domain=DISTRIBUTION, parameters=())

ENTRIES = [
    entry(
        "average",
        "d = sqrt(mean (x - y)^2)",
        Composition(SQDIFF, MEAN, (root(),)),
        METRIC,
        source=PAPER,
    ),
    entry(
        "nan_euclidean",
        "d = euclidean on the shared columns, scaled up to all",
        minkowski(2),
        METRIC,
        source="scikit-learn",
        omits=True,
    ),
    entry(
        "exponential",
        "s = mean exp(-0.75 (x - y)^2 / sd^2)",
        Composition(gaussian(math.sqrt(2 / 3)), MEAN, scale="std"),
        bound=1,
        source=PAPER,
    ),
    entry(
        "lorentzian",
        "d = sum log(1 + |x - y|)",
        Composition(
            Comparison(
                "log(1 + absdiff)",
                term=lambda x, y: fn.log1p(absdiff(x, y)),
                reads="differences",
            ),
            SUM,
        ),
        METRIC,
        source=PHILENTROPY,
    ),
    entry("chord", "d = sqrt(2 - 2 cos)", Angle(distance="chord"), METRIC, domain=NON_ZERO),
    entry("geodesic", "d = arccos(cos)", Angle(distance="angle"), METRIC, domain=NON_ZERO),
    entry(
        "angular",
        "d = arccos(cos) / pi",
        Angle(distance="angle / pi"),
        METRIC,
        1,
        NON_ZERO,
        source="geodesic, scaled to [0, 1]",
    ),
    entry(
        "inner_product",
        "s = x.y",
        InnerProduct(),
        frozenset({"symmetric"}),
        source="NumPy, inner",
    ),
    entry(
        "spearman",
        "s = correlation of the ranks within each row",
        Angle("ranked"),
        bound=2,
        source="SciPy, stats.spearmanr",
    ),
    entry(
        "haversine",
        "d = great-circle angle of (latitude, longitude) in radians",
        Haversine(),
        METRIC,
        domain=ON_A_SPHERE,
        source="scikit-learn",
        parameters=(),
    ),
    of_amounts(
        "max_min",
        "s = sum min / sum max",
        MAX_MIN,
        METRIC,
        1,
        source=PAPER,
        aliases=("ruzicka",),
    ),
    of_amounts("soergel", "d = sum |x - y| / sum max", MAX_MIN, METRIC, 1),
    of_amounts(
        "arithmetic_mean_min",
        "s = 2 sum min / sum (x + y)",
        replace(MAX_MIN, factor=2),
        bound=1,
        source=PAPER,
    ),
    of_amounts(
        "geometric_mean_min",
        "s = sum min / sum sqrt(xy)",
        Shares("sqrt(xy) - min, min", root_excess, smaller),
        bound=1,
        source=PAPER,
    ),
    of_amounts(
        "extended_jaccard",
        "s = x.y / (x.x + y.y - x.y)",
        EXTENDED_JACCARD,
        bound=1,
        source=PHILENTROPY,
    ),
    of_amounts(
        "extended_dice",
        "s = 2 x.y / (x.x + y.y)",
        replace(EXTENDED_JACCARD, factor=2),
        bound=1,
        source=PHILENTROPY,
    ),
    of_amounts(
        "wave_hedges",
        "d = sum (1 - min / max)",
        Composition(Comparison("1 - ratio", bounded=True, term=RATIO.term), SUM),
        METRIC,
        source=f'{PARALLEL_DIST}, "wave"',
    ),
    of_amounts(
        "divergence", "d = sum ((x - y) / (x + y))^2", Composition(SQUARED_RELATIVE, SUM)
    ),
    of_amounts(
        "clark",
        "d = sqrt(sum ((x - y) / (x + y))^2)",
        Composition(SQUARED_RELATIVE, SUM, (root(),)),
        METRIC,
        source=PHILENTROPY,
    ),
    of_amounts(
        "chi_squared",
        "d = sum (x - y)^2 / (x + y)",
        Composition(CHI_SQUARED, SUM),
        source="scikit-learn, minus additive_chi2_kernel",
        aliases=("chi2",),
    ),
    of_amounts(
        "squared_chord",
        "d = sum (sqrt x - sqrt y)^2",
        Composition(SQUARED_CHORD, SUM),
        source=PHILENTROPY,
    ),
    of_amounts(
        "matusita",
        "d = sqrt(sum (sqrt x - sqrt y)^2)",
        Composition(SQUARED_CHORD, SUM, (root(),)),
        METRIC,
        source=f'{PARALLEL_DIST}, "bhjattacharyya"',
    ),
    of_proportions(
        "hellinger",
        "d = sqrt(sum (sqrt p - sqrt q)^2)",
        OnProportions(
            ("sqdiff of roots", "root(2)"), SQDIFF.term, fn.sqrt, of_roots=True, is_linear=False
        ),
        METRIC,
    ),
    of_proportions(
        "whittaker",
        "d = sum |p - q| / 2",
        OnProportions(("absdiff", "half"), absdiff, lambda t: fn.at_most(t * 0.5, 1)),
        METRIC,
        1,
    ),
    of_proportions(
        "jeffreys",
        "d = sum (p - q) log(p / q)",
        OnProportions(
            ("(p - q) log(p / q)", "none"), jeffreys, lambda t: t, shortcut=Op.LOG_DIFF_PRODUCT
        ),
        source=PHILENTROPY,
    ),
    of_proportions(
        "kl",
        "d = sum p log(p / q)",
        KullbackLeibler(),
        DISSIMILARITY - {"symmetric"},
        source="SciPy, stats.entropy",
    ),
    of_proportions(
        "bhattacharyya", "d = -log sum sqrt(pq)", Bhattacharyya(), source=PHILENTROPY
    ),
    of_proportions(
        "morisita_horn",
        "s = 2 p.q / (p.p + q.q)",
        replace(EXTENDED_JACCARD, factor=2, of_proportions=True),
        DISSIMILARITY,
        1,
        source="R wiqid",
    ),
    entry(
        "aitchison",
        "d = euclidean of log x - mean log x and log y - mean log y",
        Aitchison(),
        METRIC,
        domain=NON_NEGATIVE._replace(
            description="finite values > 0, or >= 0 with a pseudocount"
        ),
        source="Aitchison",
        parameters=("pseudocount",),
    ),
]
