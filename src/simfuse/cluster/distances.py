"""The distances that a clustering runs on: computed from rows, or stored."""

from __future__ import annotations

import array
import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simfuse.cluster.copies import first_copies
from simfuse.composing import definition_of, resolve
from simfuse.engine import functions as fn
from simfuse.engine import isa
from simfuse.engine.bound import Bound
from simfuse.engine.compiler import compile_pairs
from simfuse.engine.driver import Program
from simfuse.engine.expression import Expr, Floats, Operand
from simfuse.engine.memory import allocate
from simfuse.engine.schedule import Indices, Pairs
from simfuse.engine.sinks.nearest import Labels, nearest
from simfuse.engine.sinks.store import store
from simfuse.inputs import frames
from simfuse.inputs.arrays.numbers import as_numbers
from simfuse.inputs.arrays.rows import Rows
from simfuse.options import FLOAT32, FLOAT64, Options
from simfuse.pairs.condensed import MOST_ROWS, count_rows, row_start
from simfuse.plan import Plan
from simfuse.search import gaps
from simfuse.search.kept import take_rows
from simfuse.search.neighbors import find_best, own_values
from simfuse.search.task import Best, Task

VALUES, OFFSETS, FORM = (Bound(id, False) for _ in range(3))  # always given, never computed
PAIRS_PER_LOOK, MANY_TIES, SAMPLE_ROWS = 1 << 20, 0.1, 128


@functools.cache
def stored_program(instruction_set: str, *functions: Callable[[Expr], Expr]) -> Program:
    """A measure like any other, on rows whose one cell is their number."""
    numbers = Operand(1, lambda _, table: table.values)
    return compile_through(fn.pair_in(VALUES, OFFSETS, FORM, *numbers.cells(0)), functions)


def compile_through(value: Expr, functions: Iterable[Callable[[Expr], Expr]]) -> Program:
    for function in functions:
        value = function(value)
    return compile_pairs(value, single=False)


class Distances(NamedTuple):
    pairs: Pairs  # i < j
    options: Options  # whose dtype is that of the arithmetic
    argument: str
    plan: Plan | None = None  # unless the caller has stored them
    numbers: Indices | None = None  # of the rows in the caller's input, if they have changed
    may_be_negative: bool = False  # and must not be
    functions: tuple[Callable[[Expr], Expr], ...] = ()  # that the values have gone through

    @classmethod
    def of_plan(cls, plan: Plan) -> Distances:
        """The values of `pdist`."""
        argument, n = plan.arguments[0], plan.tables[0].shape[0]
        if n > MOST_ROWS:
            raise ValueError(f"{argument} has {n} rows, but the limit is 2^31")
        pairs = plan.pairs()
        options = plan.options._replace(dtype=pairs.program.dtype)
        may_be_negative = pairs.program.calls_python or not plan.traits.has_range
        return cls(pairs, options, argument, plan.using(options=options), None, may_be_negative)

    @classmethod
    def of_condensed(cls, values: Any, n: int, options: Options, argument: str) -> Distances:
        rows = np.arange(n)
        offsets = row_start(n, rows) - rows - 1
        return cls.of_stored(as_stored(values), offsets, options, argument)

    @classmethod
    def of_square(cls, values: NDArray[Any], options: Options, argument: str) -> Distances:
        """Of a matrix that is symmetric and `as_stored`. Its diagonal is read as 0."""
        offsets = np.arange(len(values)) * (values.strides[0] // values.itemsize)
        return cls.of_stored(values, offsets, options, argument)

    @classmethod
    def of_stored(
        cls, values: NDArray[Any], offsets: Indices, options: Options, argument: str
    ) -> Distances:
        n, first_run = len(offsets), values[0] if values.ndim == 2 else values
        bindings = {
            # A job would convert any other dtype. The kernel needs only the address.
            VALUES: first_run[: 8 // values.itemsize].view(np.float64),
            OFFSETS: offsets.astype(np.float64),
            FORM: np.array([values.itemsize, values.ndim], np.float64),
        }
        table = Rows(np.arange(n, dtype=np.float64)[:, None], (n, 1), None, argument)
        pairs = Pairs(stored_program(isa.name), bindings, table)
        return cls(pairs, options._replace(dtype=FLOAT64), argument)

    @property
    def n(self) -> int:
        return self.pairs.left.shape[0]

    def take(self, rows: Indices) -> Distances:
        """Among these distinct rows, in this order."""
        pairs = self.pairs._replace(left=take_rows(self.pairs.left, rows))
        numbers = rows if self.numbers is None else self.numbers[rows]
        return self._replace(pairs=pairs, numbers=numbers)

    def condensed(self, out: Floats) -> Floats:
        store(self.pairs, out, self.options)
        return out

    def between(self, left: Indices, right: Indices) -> Floats:
        tables = (take_rows(self.pairs.left, rows) for rows in (left, right))
        out = np.empty((len(left), len(right)))
        store(Pairs(*self.pairs[:2], *tables), out, self.options._replace(progress=False))
        return out

    def stored(self) -> Distances:
        """The same, computed once. Errors still speak of the rows."""
        values = self.condensed(allocate((self.n * (self.n - 1) // 2,), FLOAT64))
        pairs = self.of_condensed(values, self.n, self.options, self.argument).pairs
        options = self.options._replace(dtype=FLOAT64)
        return self._replace(pairs=pairs, options=options, functions=())

    @property
    def is_stored(self) -> bool:
        return VALUES in self.pairs.bindings

    def mapped(self, function: Callable[[Expr], Expr]) -> Distances:
        """For float64 values."""
        functions = (*self.functions, function)
        if self.is_stored:
            program = stored_program(isa.name, *functions)
        else:
            program = compile_through(self.pairs.bindings.score.distance, functions)
        return self._replace(pairs=self.pairs._replace(program=program), functions=functions)

    def nearest(self, k: int) -> Best:
        """Each row's k nearest others, by way of the screens.

        Where many rows have nothing but ties, they do not all take the same.
        """
        plan, n = self.plan, self.n
        # The screens are for a search, which does not clip as a fitted measure does here.
        is_screened = plan and not (plan.definition.learnt or self.is_stored or self.functions)
        if plan and is_screened and plan.traits.reads not in ("table", "parts", "equality"):
            values, _ = found = find_best(Task(plan, self.pairs), k)
            if (values[:, 0] == values[:, -1]).mean() < MANY_TIES:
                return found
        return nearest(self.pairs, k, self.options, labels=Labels(None, None, n, n, True))

    def first_copies(self) -> Indices:
        """For each row, the first that is identical to it and at 0 from it; or itself."""
        rows = np.arange(self.n)
        if self.is_stored or ((firsts := first_copies(self.pairs.left)) == rows).all():
            return rows
        copied = np.unique(firsts[firsts < rows])
        is_apart = np.zeros(self.n, bool)
        is_apart[copied] = own_values(self.take(copied).pairs, self.options)[0][:, 0] != 0
        return np.where(is_apart[firsts], rows, firsts)

    def refuse_bad_pair(self, left: Indices, right: Indices) -> None:
        """Names the first pair of these rows that is not finite, if there is one."""
        step = PAIRS_PER_LOOK // len(right) + 1
        for rows in np.split(left, range(step, len(left), step)):
            values = self.between(rows, right)
            if (is_bad := ~np.isfinite(values) & (rows[:, None] != right)).any():
                r, c = np.argwhere(is_bad)[0]
                raise self.error(rows[r], right[c], values[r, c])

    def error(self, i: Any, j: Any, value: float) -> ValueError:
        """For a pair that is NaN, infinite or negative."""
        i, j = sorted(map(int, (i, j) if self.numbers is None else self.numbers[[i, j]]))
        pair = f"Rows {i} and {j} of {self.argument}"
        if self.plan is None and np.isfinite(value):
            return ValueError(
                f"{self.argument} is negative for rows {i} and {j}, but this method needs "
                "distances of at least 0"
            )
        if self.plan is None:
            return ValueError(
                f"{self.argument} must contain only finite values, but it is {value} for rows "
                f"{i} and {j}. Drop one of the two, or give the pair a distance."
            )
        if not np.isnan(value):
            return ValueError(
                f"{pair} are at the distance {value:g}, but a clustering needs finite "
                "distances of at least 0. Choose another metric, or drop such rows."
            )
        return ValueError(
            f"{pair} are NaN, because {gaps.cause_of_nan(self.plan, i, j)}. A clustering needs "
            "every pair: drop such rows, or fill their cells."
        )

    def refuse_negative(self) -> None:
        """It takes a pass, if the measure could give one."""
        if self.may_be_negative:
            values, indices = nearest(self.pairs, 1, self.options)
            if len(rows := np.flatnonzero(values < 0)):
                raise self.error(rows[0], indices[rows[0], 0], values[rows[0], 0])

    def thin_rows(self, outcome: str | None) -> NDArray[np.bool_] | None:
        """If there are any, it warns that each has this outcome, or without one refuses."""
        if self.plan is None or not gaps.bars_thin_rows(self.plan.traits, self.options):
            return None
        return gaps.find_thin_rows(self.plan.count_cells(), self.argument, outcome)

    def refuse_thin_rows(self) -> None:
        self.thin_rows(None)

    def check_short_rows(self, indices: NDArray[Any]) -> None:
        """Of `nearest`, with k < n: only NaN pairs leave a row short of neighbours."""
        if len(short := np.flatnonzero(indices[:, -1] == self.n)):
            self.refuse_bad_pair(short[:1], np.arange(self.n))


def as_stored(values: Any) -> NDArray[Any]:
    """Floats with each row in one run, as the kernels read them. Most need no copy."""
    values = np.asarray(values)
    is_float = values.dtype == FLOAT64 or (values.dtype == FLOAT32 and values.shape[-1] > 1)
    if is_float and values.flags.aligned and values.strides[-1] == values.itemsize:
        return values
    dtype = values.dtype if is_float else FLOAT64
    copy = allocate(values.shape, dtype, "Give the distances as a contiguous array of floats.")
    copy[...] = values
    return copy


def sums_too_large() -> ValueError:
    return ValueError("The distances of X are too large to add up. Scale X down.")


def is_vector(y: Any) -> bool:
    """Whether it is one run of numbers, and so no rows."""
    if isinstance(y, list | tuple):
        return len(y) == 0 or not hasattr(y[0], "__len__")
    if frames.is_series(y):
        return len(y) == 0 or np.ndim(np.asarray(y[:1])[0]) == 0
    if not hasattr(y, "shape"):
        return isinstance(y, Sequence | array.array) and np.ndim(y) < 2
    return len(y.shape) < 2 and not getattr(getattr(y, "dtype", None), "names", None)


def read_condensed(y: Any, argument: str) -> tuple[NDArray[Any], int]:
    """Its values in their own dtype, and the number of rows."""
    values = as_numbers(y if np.ma.isMaskedArray(y) else np.asarray(y), argument, True)
    if values.ndim != 1 or len(values) == 0:
        raise ValueError(
            f"{argument} must be a condensed vector for 2 or more objects, or rows, not of "
            f"shape {values.shape}"
        )
    return values, count_rows(len(values), argument)


def read_rows(
    X: Any, metric: Any, params: dict[str, Any], options: Options, function: str, argument: str
) -> Distances:
    """Refuses a directed measure. The caller must `refuse_negative` distances."""
    if isinstance(metric, str) and metric == "precomputed":
        raise ValueError(
            f'{function} has no metric "precomputed". Pass the rows; or to linkage the '
            "condensed distances, which simfuse.squareform makes of a matrix."
        )
    measure = resolve(metric, params)
    definition = definition_of(measure)
    if definition.formula.traits.is_directed:
        raise ValueError(
            f"{function} needs one distance for each pair, but the metric {measure!r} is "
            "directed. Choose a symmetric one."
        )
    distances = Distances.of_plan(Plan(definition, options, (X,), (argument,)))
    if not definition.formula.traits.is_symmetric:
        check_symmetry(distances, function)
    return distances


def check_symmetry(distances: Distances, function: str) -> None:
    """A user's function declares none, and a clustering takes a pair's rows in either order."""
    rows = np.arange(0, distances.n, distances.n // SAMPLE_ROWS + 1)
    values = distances.between(rows, rows)
    slack = fn.rounding_slack(np.finfo(distances.options.dtype))
    if len(unequal := np.argwhere(~np.isclose(values, values.T, slack, slack, True))):
        r, c = unequal[0]
        raise ValueError(
            f"{function} needs a symmetric metric, but this one gives {values[r, c]:g} from "
            f"row {rows[r]} to {rows[c]} of {distances.argument}, and {values[c, r]:g} back"
        )
