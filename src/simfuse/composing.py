"""The measures that users hold: composed, combined, or from the catalog."""

from __future__ import annotations

import copy
import functools
import reprlib
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, Self, TypeVar

import numpy as np

from simfuse.inputs.frames import label
from simfuse.inputs.tables.selection import as_table_row
from simfuse.inputs.tables.table import range_of
from simfuse.measures import pickling
from simfuse.measures.arguments import (
    TO_A_SIMILARITY,
    catalog_formula,
    composed_formula,
    read_aggregate,
    read_scale,
    read_weights,
)
from simfuse.measures.explanation import Explanation, Weights
from simfuse.measures.formula import Definition
from simfuse.measures.formulas.combined import Combination, Part
from simfuse.measures.parameters import Labelled, by_value
from simfuse.measures.terms.sparse_table import USED, schema_of
from simfuse.options import NanPolicy, read_options
from simfuse.plan import Plan

DEEPEST_NESTING = 64  # a chain nests once for each attribute, and Python's stack must hold it
MOST_PARTS = 10_000
SomeMeasure = TypeVar("SomeMeasure", bound="Measure")


class Measure:
    """A measure of three steps: compare each attribute, aggregate, transform.

    Pass it as the `metric` of any function. Measures are immutable and can be pickled.

    Parameters
    ----------
    compare : str, step or callable
        A separation: "absdiff", "sqdiff", "mismatch", "relative_diff", `steps.power`.
        Or a closeness in [0, 1]: "match", "closeness", "ratio", `steps.gaussian`. Or a
        function of two arrays that broadcasts; it is a closeness if it gives 1 for equal
        values. For a mixed table, a mapping from columns (by name, position or type) to
        comparisons of one kind; the columns that it does not reach are ignored.
    aggregate : str or step
        "sum", "mean", "max", "min", "geometric", `steps.power_mean`, "weighted_max"
        (max of w z) or "max_min" (max of min(w, z)).
    transform : str, step, callable, or a list of them in order, optional
        "complement" (1 - t), "reciprocal" (1 / (1 + t)), "exp" or `steps.exp`, and "max_d"
        (1 - t / the greatest t) make a similarity of a separation, and then `pdist` is
        1 - `psim`. Without one it stays a distance, as it does under `steps.root`. A
        function of an array makes a similarity unless it gives 0 for 0.
    w : array_like or mapping, optional
        A weight for each column; in a mapping, the columns left out have 1. Means divide
        them by their sum, and the weighted maxima by the greatest. "max" and "min" only
        skip the columns of weight 0.
    scale : {"range", "std", "iqr"}, array_like or mapping, optional
        Divides each column's differences. One that is learnt as 0 counts as 1.
    types : str or mapping, optional
        With a mapping for `compare`: the columns' types, where they are not to be inferred.

    Examples
    --------
    >>> X = [[1.0, 100.0], [2.0, 300.0], [5.0, 500.0]]
    >>> m = sf.Measure("absdiff", "mean", "complement", scale="range")
    >>> sf.psim(X, m)
    array([0.625, 0.   , 0.375])
    """

    __slots__ = ("_definition", "_maker")
    _definition: Definition
    _maker: tuple[str, dict[str, Any]]  # a key of MAKERS, and its arguments

    def __init__(
        self,
        compare: Any,
        aggregate: Any,
        transform: Any = None,
        *,
        w: Any = None,
        scale: Any = None,
        types: Any = None,
    ) -> None:
        formula = composed_formula(compare, aggregate, transform, w, scale, types)
        arguments = {
            "compare": formula.compare,
            "aggregate": formula.aggregate,
            "transform": list(formula.transforms),
            "w": formula.w,
            "scale": formula.scale,
            "types": getattr(formula, "types", None),
        }
        self._set(Definition(formula), ("steps", arguments))

    def _set(self, definition: Definition, maker: tuple[str, dict[str, Any]]) -> Self:
        object.__setattr__(self, "_definition", definition)
        object.__setattr__(self, "_maker", maker)
        return self

    def __setattr__(self, name: str, value: Any = None) -> None:
        raise AttributeError("A Measure cannot be changed. Make a new one.")

    __delattr__ = __setattr__

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    @property
    def steps(self) -> tuple[str, str, str]:
        """Compare, aggregate and transform, in words."""
        return self._definition.formula.steps()

    @property
    def learnt(self) -> dict[str, Any]:
        """A copy of what `fit` has frozen, such as "scale" and "max_d". Empty if unfitted."""
        return copy.deepcopy(self._definition.learnt)

    def _by_column(self, fact: Callable[[dict[str, Any]], Any]) -> dict[Hashable, Any]:
        learnt = self._definition.learnt
        if "schema" not in learnt and USED not in learnt:
            raise AttributeError("Only a measure that is fitted on a typed table has this")
        schema = schema_of(learnt) if USED in learnt else learnt["schema"]
        facts = enumerate(map(fact, schema))
        return {label(learnt["names"], at): v for at, v in facts if v is not None}

    @property
    def types(self) -> dict[Hashable, Any]:
        """Each column's type, once fitted on a typed table."""
        return self._by_column(lambda facts: facts["type"])

    @property
    def ranges(self) -> dict[Hashable, tuple[Any, Any]]:
        """The least and greatest value of each column that has an order, once fitted."""
        return self._by_column(range_of)

    @property
    def levels(self) -> dict[Hashable, list[Any]]:
        """The categories of each column that has some, once fitted."""
        return self._by_column(lambda facts: copy.copy(facts.get("levels")))

    def fit(
        self,
        X: Any,
        *,
        workers: int | None = None,
        progress: bool = False,
        nan_policy: NanPolicy = "propagate",
    ) -> Self:
        """A copy with everything frozen that this measure learns from `X`.

        New rows are then scored on the same scale, and matched to `X`'s columns by name.
        A similarity that would fall below 0 is 0. Learning max_d, which the similarity of
        an unbounded catalog distance needs, visits all pairs but stores none.

        Parameters
        ----------
        X : array_like or data frame
        workers, progress, nan_policy
            As in `pdist`.

        Examples
        --------
        >>> m = sf.measure("euclidean").fit([[0, 0], [6, 8]])
        >>> sf.csim([[0, 0]], [[3, 4], [30, 40]], m)
        array([[0.5, 0. ]])
        """
        formula = self._definition.formula
        options = read_options(workers, progress, None, nan_policy)
        plan = Plan(Definition(formula), options, (X,))
        frozen = plan.using(similarity=formula.traits.has_similarity).frozen()
        return redefined(self, frozen.definition)

    def explain(self, x: Any, y: Any, *, nan_policy: NanPolicy = "propagate") -> Explanation:
        """Each attribute's values, comparison, weight and contribution for one pair.

        Parameters
        ----------
        x, y : vector, mapping, pandas Series, or table of one row
            If the measure learns from data, `fit` it first.
        nan_policy
            As in `pdist`.

        Examples
        --------
        >>> sf.measure("euclidean").explain({"age": 30, "pay": 8}, {"age": 34, "pay": 5})
        attribute  x   y   comparison  weight  contribution
        age        30  34  16          1       16
        pay        8   5   9           1       9
        total 25 is the input of root(2); distance 5
        """
        rows, options = (as_table_row(x), as_table_row(y)), read_options(nan_policy=nan_policy)
        return Plan(self._definition, options, rows, ("x", "y")).explain()

    def implied_weights(
        self,
        X: Any,
        *,
        dispersion: str | None = None,
        shares: bool | None = None,
        workers: int | None = None,
        progress: bool = False,
        nan_policy: NanPolicy = "propagate",
    ) -> Weights:
        """The weight that this measure really puts on each column of `X`.

        A difference raised to the power p counts as its column's dispersion^p does. A
        weight that depends on the pair is averaged over all pairs. The weights sum to 1,
        or for a maximum or minimum the greatest is 1. If the distance is a sum or a mean,
        the result also has each column's share of the mean distance, as ``.shares``.

        Parameters
        ----------
        X : array_like or data frame
        dispersion : {"std", "range", "iqr"}, optional
            By default the measure's own `scale`, or else "std".
        shares : bool, optional
            By default they are left out, with a warning, if they alone need a pass over all
            pairs and it makes more than 10^10 comparisons.
        workers, progress, nan_policy
            As in `pdist`.

        Examples
        --------
        >>> sf.measure("euclidean").implied_weights([[0, 0], [1, 3], [2, 6]])
        attribute  weight
        0          0.1     ###
        1          0.9     ###########################
        """
        if not isinstance(dispersion, str | None):
            raise TypeError(f"dispersion must be a name, not {dispersion!r}")
        if not isinstance(shares, bool | None):
            raise TypeError(f"shares must be True, False or None, not {shares!r}")
        plan = Plan(self._definition, read_options(workers, progress, None, nan_policy), (X,))
        return plan.implied_weights(read_scale(dispersion), shares)

    def __repr__(self) -> str:
        kind, arguments = self._maker
        shown = (
            f"{key}={SHORT.repr(value.tolist() if isinstance(value, np.ndarray) else value)}"
            for key, value in arguments.items()
            if value is not None and not (isinstance(value, list) and not value)
        )
        text = f"{MAKERS[kind].__name__}({', '.join(shown)})"
        formula, learnt = self._definition.formula, self._definition.learnt
        return f"{text}, fitted{formula.describe(learnt)}" if learnt else text

    def __reduce__(self) -> tuple[Any, ...]:
        kind, arguments = self._maker
        stored = map(pickling.to_stored, (arguments, self._definition.learnt))
        return _open_measure, (pickling.FORMAT, kind, *stored)


class Combine(Measure):
    """An aggregate of the similarities of other measures, each on its own columns.

    Parts may overlap and nest. They are combined tile by tile, so no part's matrix is
    stored. `pdist` is 1 - `psim`. Under ``nan_policy="omit"`` a part that a pair cannot
    be compared on is left out.

    Parameters
    ----------
    parts : sequence of (columns, measure), or of measures that see every column
        `columns` is a name, a position, an inferred type such as "numeric", a list of
        those, a slice or a boolean mask.
        `measure` is a catalog name or a Measure that has a similarity.
    aggregate : str or step
        As for `Measure`.
    w : array_like, optional
        A weight for each part.

    Examples
    --------
    >>> X = [[0.0, 1, 1], [5.0, 1, 0], [10.0, 0, 1]]
    >>> m = sf.Combine([(0, "euclidean"), ([1, 2], "jaccard")], w=[3, 1])
    >>> sf.psim(X, m)
    array([0.5  , 0.125, 0.375])
    """

    __slots__ = ()

    def __init__(self, parts: Sequence[Any], aggregate: Any = "mean", w: Any = None) -> None:
        if isinstance(parts, str | Mapping) or not (pairs := list(map(read_part, parts))):
            raise ValueError("parts must be a non-empty list of (columns, measure)")
        w = read_weights(w)
        w = w.in_order() if isinstance(w, Labelled) else w
        if w is not None and np.shape(w) != (len(pairs),):
            raise ValueError(f"w must list one weight for each of the {len(pairs)} parts")
        inner = [Part(key, p._definition.formula, p._definition.learnt) for key, p in pairs]
        formula = Combination(inner, read_aggregate(aggregate, w, "similarities"), w)
        if formula.depth > DEEPEST_NESTING:
            raise ValueError(f"Combine nests at most {DEEPEST_NESTING} deep")
        if formula.size > MOST_PARTS:
            raise ValueError(f"Combine takes at most {MOST_PARTS} parts, nested ones included")
        arguments = {"parts": pairs, "aggregate": formula.aggregate, "w": w}
        self._set(Definition(formula), ("combine", arguments))


def read_part(part: Any) -> tuple[Any, Measure]:
    if isinstance(part, str | Measure):
        part = (None, part)
    if not isinstance(part, tuple | list) or len(part) != 2:
        raise TypeError(f"Each of parts must be (columns, measure) or a measure, not {part!r}")
    columns, metric = part
    if not isinstance(metric, str | Measure):
        raise TypeError(f"A part's measure must be a name or a Measure, not {metric!r}")
    if isinstance(columns, slice) and str in map(type, (columns.start, columns.stop)):
        raise TypeError(
            f"A slice of columns must be of positions, not {columns}: list the names"
        )
    if hasattr(columns, "tolist"):
        columns = columns.tolist()
    elif not isinstance(columns, str | int | slice | None):
        columns = [key.item() if isinstance(key, np.generic) else key for key in columns]
    inner = measure(metric) if isinstance(metric, str) else metric
    if not inner._definition.formula.traits.has_similarity:
        raise ValueError(
            f"Combine needs similarities, but {inner!r} is a distance: {TO_A_SIMILARITY}."
        )
    return columns, inner


def measure(name: str, **params: Any) -> Measure:
    """An entry of the catalog, as a Measure.

    Parameters
    ----------
    name : str
        See `catalog`. Case does not matter.
    **params
        The entry's own, such as ``w`` or ``p``. Also ``min_overlap``, and ``transform``,
        which is applied to the distance in place of the entry's similarity and leaves
        `pdist` alone.

    Examples
    --------
    >>> m = sf.measure("minkowski", p=1, transform="reciprocal")
    >>> sf.pdist([[0, 0], [1, 2]], m), sf.psim([[0, 0], [1, 2]], m)
    (array([3.]), array([0.25]))
    """
    formula = catalog_formula(name, params)
    return object.__new__(Measure)._set(Definition(formula), ("catalog", formula.arguments))


def resolve(metric: Any, params: dict[str, Any]) -> Measure:
    """The `metric` of a call, with the parameters that came with it."""
    if isinstance(metric, str):
        if not params:
            return kept_measure(metric)
        if None not in (parameters := list(map(by_value, params, params.values()))):
            return kept_measure(metric, *parameters)
    elif isinstance(metric, Measure):
        if given := [key for key, value in params.items() if value is not None]:
            raise TypeError(
                f"A Measure has its own parameters: give {given[0]!r} when making it"
            )
        return metric
    return measure(metric, **params)


@functools.lru_cache(64)
def kept_measure(name: str, *parameters: tuple[Any, ...]) -> Measure:
    """Kept together with its programs, since building one takes longer than a small call."""
    given: dict[str, Any] = {}
    for key, kind, content in parameters:
        if isinstance(kind, tuple):
            given[key] = np.frombuffer(content, kind[0]).reshape(kind[1])
        else:
            given[key] = None if content is None else kind(content)
    return measure(name, **given)


def definition_of(measure: Measure) -> Definition:
    return measure._definition


def redefined(measure: SomeMeasure, definition: Definition) -> SomeMeasure:
    """A copy, with what a Plan of it has frozen."""
    return object.__new__(type(measure))._set(definition, measure._maker)


def _open_measure(version: int, *content: Any) -> Measure:
    """What a pickle calls. Its public name, `simfuse._open_measure`, must never change."""
    pickling.check_format(version)
    kind, arguments, stored = content
    made = MAKERS[kind](**pickling.from_stored(arguments))
    learnt = pickling.read_learnt(stored, version)
    return redefined(made, Definition(made._definition.formula, learnt))


_open_measure.__module__ = "simfuse"
MAKERS: dict[str, Any] = {"steps": Measure, "combine": Combine, "catalog": measure}
SHORT = reprlib.Repr()
SHORT.maxother = SHORT.maxstring = 400
