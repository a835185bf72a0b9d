"""What the estimators share: how they check their rows, and what they say of them."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from simfuse.composing import Measure, definition_of
from simfuse.inputs import frames
from simfuse.inputs.arrays.compressed import Compressed, is_sparse
from simfuse.messages import import_extra

if TYPE_CHECKING:
    from sklearn import base as base
    from sklearn.utils import validation as validation
else:
    base = import_extra("sklearn.base", "sklearn")
    validation = import_extra("sklearn.utils.validation", "sklearn")

Class = TypeVar("Class", bound=type)


def public(cls: Class) -> Class:
    """Gives it the package's name, so that a pickle does not depend on the files in there."""
    methods = filter(inspect.isfunction, vars(cls).values())  # doctest wants them alike
    for member in (cls, *methods):
        member.__module__ = "simfuse.sklearn"
    return cls


class Estimator(base.BaseEstimator):  # type: ignore[misc]
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags

    def _checked(self, X: Any, measure: Measure, reset: bool) -> Any:
        """scikit-learn checks plain arrays. It would convert the rest, which we read as is."""
        traits = definition_of(measure).formula.traits
        needs_numbers = traits.reads_matrix and traits.reads != "equality"
        X = frames.collected(X, "X")
        is_ours = frames.is_frame(X) or np.ma.isMaskedArray(X) or isinstance(X, Compressed)
        is_ours |= frames.is_series(X) and len(X) > 0 and np.ndim(next(iter(X))) == 1
        is_records = isinstance(X, np.ndarray) and X.dtype.names is not None
        is_array = hasattr(X, "__array__") and not is_records
        if not is_ours and (needs_numbers or is_array):
            return validation.validate_data(
                self,
                X,
                reset=reset,
                dtype="numeric" if needs_numbers else None,
                accept_sparse=True,
                ensure_all_finite=False,
            )
        if reset:  # later, the fitted measure matches the columns itself
            if isinstance(X, Mapping) and not is_sparse(X):
                raise TypeError("X must be a table, not a dict. Make a frame of it.")
            validation.validate_data(self, X, skip_check_array=True)
        return X


def count_rows(X: Any) -> int:
    return X.shape[0] if hasattr(X, "shape") else len(X)
