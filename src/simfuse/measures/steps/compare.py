"""The first step: how one attribute of two rows is compared."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from simfuse.engine import functions as fn
from simfuse.engine.bound import derive
from simfuse.engine.contract import Aggregate
from simfuse.engine.expression import Apply, Constant, Expr, Floats, Repair, Table
from simfuse.engine.isa import Op
from simfuse.inputs.arrays.domains import NON_NEGATIVE, REAL, Domain
from simfuse.inputs.arrays.rounding import Reads
from simfuse.measures.parameters import Step, check_similarities
from simfuse.measures.terms.columns import Columns
from simfuse.measures.terms.groups import Group
from simfuse.options import positive


@dataclass(frozen=True, repr=False)
class Comparison(Step):
    """A separation, which is 0 for equal values, or a closeness, which is 1 for them.

    `term` is the separation in either case: for a closeness, 1 - closeness.
    """

    term: Callable[[Expr, Expr], Expr] = field(compare=False, kw_only=True)
    is_closeness: bool = False
    degree: float = 0  # dividing the data by s divides the term by s^degree
    bounded: bool = False  # the term is at most 1, whatever the data
    domain: Domain = REAL
    closeness: Callable[[Expr, Expr], Expr] | None = field(default=None, compare=False)
    reads: Reads = "values"

    @property
    def uses_scale(self) -> bool:
        return self.degree != 0

    @property
    def tests_equality(self) -> bool:
        return self.reads == "equality"

    def group(self, columns: Columns, scale: Table | None, clip: bool = False) -> Group:
        """`clip` keeps |x - y| within the scale, for rows beyond a learnt range."""
        x, y = columns.x, columns.y
        factor = None
        if scale is not None and self.degree:
            factor = derive(inverse_power, scale, self.degree)
        closeness = None if self.closeness is None else self.closeness(x, y)
        group = columns.group(self.term(x, y), factor=factor, closeness=closeness)
        if closeness is not None:
            group.far_log = lambda: fn.log(closeness)
        if not clip:
            return group
        clipped = Apply(Op.CLIPPED_DIFF, x, y, 1.0 if scale is None else scale)
        if self.degree == 1:
            return replace(group, term=clipped)

        # No loop fuses a power of it, and pairs within the range must keep their bits.
        def fold(term: Expr, count: int, *how: Any) -> Expr:
            if term is not group.term:
                return columns.fold(term, count, *how)
            sizes = None if scale is None else derive(np.reciprocal, scale)
            widest = columns.fold(ABSDIFF.term(x, y), count, Aggregate.MAX, sizes)
            return Repair(
                columns.fold(term, count, *how),
                widest > 1 + 1e-9,
                lambda: columns.fold(fn.power(clipped, self.degree), count, *how),
            )

        return replace(group, fold=fold, clipped=fn.power(clipped, self.degree))


@dataclass(frozen=True, repr=False)
class Gaussian(Comparison):
    def group(self, columns: Columns, scale: Table | None, clip: bool = False) -> Group:
        rate = 0.5 / self.parameters[0] ** 2
        rates = Constant(rate if scale is None else derive(lambda s: rate / s**2, scale))
        x, y = columns.x, columns.y
        exponent = self.term(x, y) * rates
        return columns.group(
            fn.summed_as(fn.one_minus_exp(exponent), Op.BELL_GAP, x, y, rates),
            closeness=fn.summed_as(fn.exp(-exponent), Op.BELL, x, y, rates),
            log_closeness=-exponent,
            far_log=lambda: -exponent,
        )


@dataclass(frozen=True, repr=False)
class OwnComparison(Comparison):
    """A user's function. It gets the cells already divided by their scale."""

    function: Callable[..., Any] = field(kw_only=True)

    @property
    def uses_scale(self) -> bool:
        return True

    def group(self, columns: Columns, scale: Table | None, clip: bool = False) -> Group:
        x, y = columns.x, columns.y
        if scale is not None:
            read = columns.operand.read
            x, y = replace(
                columns.operand, read=lambda facts, *rows: read(facts, *rows) / facts.of(scale)
            ).cells()
        if not self.is_closeness:
            return columns.group(self.term(x, y))
        closeness = Apply(check_similarities(self.function, "comparison"), x, y)
        return columns.group(
            1 - closeness, closeness=closeness, far_log=lambda: fn.log(closeness)
        )


@dataclass(frozen=True, repr=False)
class RelativeDifference(Comparison):
    """Made of |x - y| / (|x| + |y|), whose divisor overflows for the very largest numbers."""

    def group(self, columns: Columns, scale: Table | None, clip: bool = False) -> Group:
        x, y = columns.x, columns.y
        plain = super().group(columns, scale)

        def fold(term: Expr, count: int, *how: Any) -> Expr:
            if term is not plain.term:
                return columns.fold(term, count, *how)
            size = abs(x) + abs(y)
            halved = fn.where(size < np.inf, term, self.term(x * 0.5, y * 0.5) * 2**self.degree)
            return fn.within_range(
                columns.fold(term, count, *how),
                lambda: columns.fold(fn.equal(size, np.inf), count, Aggregate.SUM) > 0,
                lambda: columns.fold(halved, count, *how),
            )

        return replace(plain, fold=fold)


@np.errstate(divide="ignore")
def inverse_power(scale: Floats, degree: float) -> Floats:
    return scale**-degree


def fused(op: int) -> Callable[[Expr, Expr], Expr]:
    return lambda x, y: Apply(op, x, y)


def power(p: float) -> Comparison:
    """The separation |x - y|^p.

    Parameters
    ----------
    p : float
        The exponent, above 0.

    Examples
    --------
    >>> cubes = sf.Measure(sf.steps.power(3), "sum")
    >>> sf.pdist([[0, 0], [1, 2]], cubes)
    array([9.])
    """
    p = positive(p, "p")

    def term(x: Expr, y: Expr) -> Expr:
        return fn.power(ABSDIFF.term(x, y), p)

    return Comparison("power", (p,), degree=p, reads="differences", term=term)


def gaussian(sigma: float = 1.0) -> Comparison:
    """The closeness exp(-(x - y)^2 / (2 sigma^2)).

    Parameters
    ----------
    sigma : float
        The width, in units of the measure's `scale`.

    Examples
    --------
    >>> bell = sf.Measure(sf.steps.gaussian(2), "mean")
    >>> sf.psim([[0], [2]], bell)
    array([0.60653066])
    """
    width = (positive(sigma, "sigma"),)
    return Gaussian("gaussian", width, True, 2, True, term=SQDIFF.term, reads="differences")


def own_comparison(function: Callable[..., Any]) -> Comparison:
    """Tries `function` on equal values, to see which kind it is."""
    probe = np.array([0.25, 0.5, 1.0, 3.0])
    try:
        with np.errstate(all="ignore"):
            table = np.asarray(function(probe[:, None].copy(), probe[None, :].copy()), float)
    except (TypeError, ValueError) as error:
        raise TypeError(f"compare must broadcast over two NumPy arrays: {error}") from error
    if table.shape != (4, 4):
        raise TypeError(
            "compare must give one value for each pair of cells, but shapes (4, 1) and "
            f"(1, 4) gave {table.shape}. It compares attributes, not whole rows."
        )
    return OwnComparison(
        getattr(function, "__name__", "function"),
        (function,),
        is_closeness=(closeness := bool(np.allclose(table.diagonal(), 1))),
        bounded=closeness,
        term=lambda x, y: Apply(function, x, y),
        function=function,
    )


ABSDIFF = Comparison("absdiff", degree=1, term=fused(Op.ABSDIFF), reads="differences")
SQDIFF = Comparison("sqdiff", degree=2, term=fused(Op.SQDIFF), reads="differences")
MISMATCH = Comparison("mismatch", bounded=True, term=fused(Op.MISMATCH), reads="equality")
RELATIVE_DIFF = RelativeDifference("relative_diff", bounded=True, term=fused(Op.RELATIVE_DIFF))
MATCH = replace(MISMATCH, name="match", is_closeness=True)
CLOSENESS = replace(ABSDIFF, name="closeness", is_closeness=True)
RATIO = Comparison(
    "ratio",
    is_closeness=True,
    bounded=True,
    domain=NON_NEGATIVE,
    term=fused(Op.RATIO_GAP),
    closeness=fused(Op.RATIO),
)

NAMED = {
    step.name: step
    for step in (ABSDIFF, SQDIFF, MISMATCH, RELATIVE_DIFF, MATCH, CLOSENESS, RATIO, gaussian())
}
CONSTRUCTORS = {"power": power, "gaussian": gaussian}
