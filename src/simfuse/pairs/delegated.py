"""The calls that SciPy computes: callables, its `test_` and older names, and long doubles."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simfuse.composing import definition_of, measure
from simfuse.engine.progress import progress_bar
from simfuse.inputs import frames
from simfuse.inputs.arrays.compressed import Compressed, is_sparse
from simfuse.inputs.arrays.domains import COMPLETE
from simfuse.inputs.arrays.numbers import as_matrix
from simfuse.inputs.arrays.rows import Rows, line_up
from simfuse.inputs.cells import missing_cells
from simfuse.measures.catalog import BY_NAME
from simfuse.measures.parameters import by_position, per_column
from simfuse.options import Options
from simfuse.pairs import results
from simfuse.plan import Plan

DROPPED_BY_SCIPY = ("kulczynski1", "sokalmichener")  # in 1.17


def is_python_metric(metric: Any) -> bool:
    if not isinstance(metric, str):
        return callable(metric)
    if (name := metric.lower()) in DROPPED_BY_SCIPY:
        from scipy.spatial import distance

        return hasattr(distance, name)
    return name.startswith("test_")


def is_long(array: Any) -> bool:
    """On Windows and on Apple's Arm, a long double is a float64."""
    return isinstance(array, np.ndarray) and array.dtype.char == "g" and array.itemsize > 8


def wants_long_double(
    inputs: Sequence[Any], metric: Any, params: dict[str, Any], out: Any, options: Options
) -> bool:
    """SciPy's strict metrics keep that precision. Anything it cannot do, we do in float64."""
    if not (is_long(inputs[0]) or is_long(inputs[-1]) or (params and is_long(params.get("w")))):
        return False
    entry = BY_NAME.get(metric.lower()) if isinstance(metric, str) else None
    return (
        entry is not None
        and entry.in_scipy
        and entry.takes == "numbers"
        and options.nan_policy != "omit"
        and (out is None or is_long(out))
    )


def read_objects(inputs: Sequence[Any], arguments: Sequence[str]) -> tuple[Rows, ...]:
    """Rows in their own dtype, as a callable expects them, but with NaN under any mask."""
    tables = []
    for X, argument in zip(inputs, arguments, strict=True):
        X = frames.collected(X, argument)
        if is_sparse(X) or isinstance(X, Compressed):
            raise ValueError(
                f"A Python function as the metric needs dense rows, but {argument} is a "
                f"{type(X).__name__}. Use a name from the catalog, or a Measure."
            )
        values = as_matrix(X, argument)
        if np.ma.is_masked(values):
            holds_nan: dict[str, Any] = {"f": values.dtype, "b": float, "i": float, "u": float}
            dtype = holds_nan.get(values.dtype.kind, object)
            values = np.ma.filled(values.astype(dtype), np.nan)
        names = frames.column_names(X) if frames.is_frame(X) else None
        tables.append(Rows(np.asarray(values), values.shape, names, argument))
    return line_up(tables, {})


def call_scipy(
    inputs: tuple[Any, ...],
    arguments: Sequence[str],
    metric: Any,
    params: dict[str, Any],
    out: Any,
    options: Options,
) -> NDArray[Any]:
    from scipy.spatial import distance

    by_name = not is_python_metric(metric)
    if options.nan_policy == "omit":
        raise ValueError('nan_policy="omit" needs a metric by name, or a Measure')
    tables = read_objects(inputs, arguments)
    if by_name:
        definition = definition_of(measure(metric, **params))
        Plan(definition, options, inputs, arguments)  # for its checks
        metric = BY_NAME[metric.lower()].name
        params = {key: value for key, value in params.items() if value is not None}
        if isinstance(w := per_column(params.get("w", ()), "w"), dict):
            params["w"] = by_position(w, tables[0].names, tables[0].shape[1], "w")
    elif callable(metric) and "shape" in params:  # SciPy's pdist trips over this keyword
        metric = functools.partial(metric, shape=params.pop("shape"))
    if options.nan_policy == "raise":
        for rows in tables:
            marks = np.where(missing_cells(rows.values), np.nan, 0)
            COMPLETE.check(rows._replace(values=marks), 'nan_policy="raise"')
    wanted = np.dtype(np.longdouble) if by_name else options.dtype
    compute = distance.pdist if len(tables) == 1 else distance.cdist
    arrays = [rows.values for rows in tables]
    if by_name and metric == "jaccard":  # before 1.15, SciPy compares the numbers themselves
        arrays = [np.where(np.isnan(X), X, X != 0) for X in arrays]

    with results.destination(out, tables, wanted, inputs) as result:
        direct = result.view(np.ndarray) if result.itemsize > 4 else None
        with progress_bar(result.size, options.progress) as advance:
            counts_calls = options.progress and callable(metric)
            called = counting(metric, advance) if counts_calls else metric
            values = compute(*arrays, called, out=direct, **params)
            advance(0 if counts_calls else result.size)
        if by_name:
            gaps = [np.where(np.isnan(X).any(axis=1), np.nan, 0)[:, None] for X in arrays]
            if any(gap.any() for gap in gaps):
                values += compute(*gaps, "cityblock")
        if direct is None:
            result[...] = values
    return result


def counting(metric: Callable[..., Any], advance: Callable[[int], None]) -> Callable[..., Any]:
    @functools.wraps(metric)  # SciPy goes by its name
    def counted(*rows: Any, **params: Any) -> Any:
        advance(1)
        return metric(*rows, **params)

    return counted
