"""The families of measure that the survey draws from."""

from dataclasses import dataclass, field

import simfuse as sf
from bench.workloads import bits, grid


@dataclass(frozen=True)
class Family:
    name: str
    keywords: dict = field(default_factory=dict)  # beside, or in place of, metric=name
    cost: float = 1  # a guess at the slowest contender's ns per pair and column, to cap shapes
    cells: str = "numbers"  # or "levels", "bits", "mixed" or "angles"
    columns: tuple = (1, 10_000)
    in_scipy: bool = True
    weights: bool = False
    omits: bool = False
    learns: bool = False  # from the rows, so that SciPy's cdist is another search than ours
    fragile: bool = False  # SciPy's own formula loses digits on hard data


def plain(name):
    return Family(
        name,
        cost=2 if name in ("canberra", "seuclidean") else 1,
        cells="levels" if name == "hamming" else "numbers",
        # On fewer, SciPy makes noise of the rows that are constant.
        columns=(3 if name == "correlation" else 1, 10_000),
        weights=name not in ("seuclidean", "cosine", "correlation"),  # SciPy loops in Python
        omits=name in ("euclidean", "sqeuclidean", "cityblock", "chebyshev"),
        learns=name == "seuclidean",
        fragile=name == "correlation",
    )


def own(name, metric=None, **options):
    return Family(name, {"metric": metric} if metric else {}, in_scipy=False, **options)


COMBINED = sf.Combine([(slice(0, None, 2), "euclidean"), (slice(1, None, 2), "cityblock")])
FAMILIES = [
    *map(plain, grid.METRICS * 2 + ["euclidean"] * 4),  # most calls are of these
    *(Family(name, cost=4, cells="bits", columns=(16, 10_000)) for name in bits.METRICS),
    Family("minkowski p=3", {"metric": "minkowski", "p": 3}, 14, weights=True),
    Family("minkowski p=1.5", {"metric": "minkowski", "p": 1.5}, 14, weights=True),
    Family("jensenshannon", cost=14, columns=(2, 10_000), fragile=True),
    Family("mahalanobis", cost=40, columns=(1, 128), learns=True, fragile=True),
    *(own(name, columns=(3, 10_000)) for name in ("chord", "spearman", "hellinger")),
    *map(own, ("soergel", "clark", "lorentzian")),
    own("haversine", cells="angles", columns=(2, 2)),
    own("composed", sf.Measure("absdiff", "mean", "reciprocal"), omits=True),
    own("NumPy step", sf.Measure(lambda x, y: abs(x - y), "mean", "reciprocal"), cost=5),
    own("Combine", COMBINED, columns=(2, 10_000)),
    own("gower", cost=60, cells="mixed", columns=(2, 200)),
    own("ichino_yaguchi", cost=5, cells="mixed", columns=(2, 200)),
]
BY_NAME = {family.name: family for family in FAMILIES}
