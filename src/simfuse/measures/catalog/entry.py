"""A catalog entry, and the formula that it becomes with a user's parameters."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from simfuse.engine import functions as fn
from simfuse.inputs.arrays.domains import REAL, Domain
from simfuse.measures.formula import Formula, Labels, Learnt, Tables, Takes, Traits
from simfuse.measures.scope import Scope
from simfuse.measures.score import Score
from simfuse.measures.steps.transform import COMPLEMENT, MAX_D, Transform, apply_all

PAPER, PARALLEL_DIST = "Deng, general similarity", "R parallelDist"
SYMMETRIC = frozenset({"symmetric", "non-negative"})
DISSIMILARITY = SYMMETRIC | {"identity"}
METRIC = DISSIMILARITY | {"triangle"}


@dataclass(frozen=True)
class Entry:
    """A named measure.

    Attributes
    ----------
    name, aliases : str, tuple of str
    formula : str
        Of the distance d or the similarity s, without weights.
    steps : tuple of str
        Compare, aggregate and transform.
    source : str
        Where the definition comes from.
    domain : Domain
        The values that it is defined on: see its `description`.
    axioms : frozenset of str
        Those that the distance meets on complete rows in the domain, of "symmetric",
        "non-negative", "identity" (d(x, x) = 0) and "triangle".
    bound : float or None
        The greatest distance, if the similarity is 1 - d. Otherwise it is 1 - d / max_d,
        or -d for a distance that can be negative.
    parameters : tuple of str

    Examples
    --------
    >>> entry = sf.catalog()["jaccard"]
    >>> entry.formula, entry.bound
    ('s = a / (a + b + c)', 1)
    """

    name: str
    formula: str
    definition: Formula = dataclasses.field(repr=False)
    axioms: frozenset[str] = DISSIMILARITY
    bound: float | None = None
    domain: Domain = REAL
    source: str = ""
    aliases: tuple[str, ...] = ()
    parameters: tuple[str, ...] = ("w",)
    # Makes the formula from parameters that are not simply its fields.
    build: Callable[..., Formula] | None = dataclasses.field(default=None, repr=False)
    in_scipy: bool = False  # then `pdist` and `cdist` take any value, as SciPy's do
    takes: Takes = dataclasses.field(default="numbers", repr=False)
    omits: bool = False  # by definition

    @property
    def steps(self) -> tuple[str, str, str]:
        return self.definition.steps()

    def describe(self) -> dict[str, str]:
        """Everything about it, in words.

        Examples
        --------
        >>> sf.catalog()["cosine"].describe()["axioms"]
        'all axioms but triangle'
        """
        lacking = ", ".join(sorted(METRIC - self.axioms))
        unbounded = "1 - d / max_d" if self.definition.traits.has_range else "-d"
        return {
            "name": self.name,
            "aliases": ", ".join(self.aliases),
            "formula": self.formula,
            "steps": " > ".join(self.steps),
            "parameters": ", ".join(self.parameters),
            "similarity": unbounded if self.bound is None else "1 - d",
            "domain": self.domain.description,
            "axioms": f"all axioms but {lacking}" if lacking else "all axioms",
            "source": self.source,
        }

    def configure(self, parameters: Mapping[str, Any]) -> Formula:
        if not parameters:
            return self.definition
        if self.build is not None:
            return self.build(**parameters)
        return replace(self.definition, **parameters)  # type: ignore[type-var]


class CatalogFormula(Formula):
    """An entry's own formula, with the entry's domain and similarity."""

    def __init__(
        self,
        entry: Entry,
        parameters: Mapping[str, Any],
        transforms: tuple[Transform, ...] = (),
        min_overlap: int | None = None,
    ) -> None:
        self.entry, self.inner = entry, entry.configure(parameters)
        self.transforms, self.min_overlap = transforms, min_overlap
        self.arguments = {"name": entry.name, **parameters}  # for `measure`, to make it again
        if transforms:
            self.arguments["transform"] = list(transforms)
        if min_overlap is not None:
            self.arguments["min_overlap"] = min_overlap
        for name in ("join", "count_cells", "steps", "describe"):
            setattr(self, name, getattr(self.inner, name))
        self.has_domain = entry.domain is not REAL and self.inner.traits.reads_matrix
        is_bounded = entry.bound is not None and self.inner.traits.is_bounded
        self.to_similarity = transforms or (COMPLEMENT if is_bounded else MAX_D,)

    @functools.cached_property
    def traits(self) -> Traits:
        inner = self.inner.traits
        needs_max_d = inner.has_range and MAX_D in self.to_similarity
        learns_max_d = inner.learns == "nothing" and needs_max_d
        return inner._replace(
            learns="similarity" if learns_max_d else inner.learns,
            has_similarity=True,
            omits=self.entry.omits,
            has_thin_rows=inner.has_thin_rows and self.min_overlap is None,
            grows_with_overlap=inner.grows_with_overlap and not self.transforms,
        )

    def read(self, inputs: Tables, arguments: Labels, learnt: Learnt, takes: Takes) -> Tables:
        return self.inner.read(
            inputs, arguments, learnt, self.entry.takes if takes == "numbers" else takes
        )

    def check(self, tables: Tables, needs_every_cell: bool, similarity: bool) -> None:
        self.inner.check(tables, needs_every_cell, similarity)
        if (similarity or not self.entry.in_scipy) and self.has_domain:
            for table in tables:
                self.entry.domain.check(table, self.entry.name)

    def score(self, scope: Scope) -> Score:
        policy = "omit" if self.entry.omits else scope.nan_policy
        scope.treat(policy, self.min_overlap or scope.min_overlap)
        scope.needs_weight = not self.entry.in_scipy
        score = self.inner.score(scope)
        if not scope.layout.wants_similarity or (score.similarity and not self.transforms):
            return score
        start = Score(
            score.distance,
            score.breakdown,
            overshoots=score.overshoots,
            embedding=score.embedding,
            addends=score.addends,
        )
        found = apply_all(self.to_similarity, start, scope)
        if found.overshoots:  # no learnt range holds an infinite distance
            is_infinite = fn.equal(score.distance, np.inf)
            found.distance = fn.where(is_infinite, 1, found.distance)
            found.similarity = fn.where(is_infinite, 0, found.similarity or 0)
        offset = 1 if self.to_similarity == (COMPLEMENT,) else None
        return replace(found, distance=score.distance, shortfall=found.distance, offset=offset)
