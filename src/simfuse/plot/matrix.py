"""A heat map of a condensed vector, which never makes the square matrix."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simfuse.engine.expression import Floats
from simfuse.inputs.trees import read_tree
from simfuse.options import whole_number
from simfuse.pairs.condensed import count_rows, row_start
from simfuse.plot.common import MOST_LABELS, check_axes, new_axes, read_labels
from simfuse.plot.ticks import fit_labels

MOST_CLUSTERED = 2000  # SciPy's linkage makes two float64 copies of its input


def heatmap(
    condensed: Any,
    Z: Any = None,
    *,
    labels: Iterable[Any] | None = None,
    similarity: bool = False,
    resolution: int = 600,
    ax: Any = None,
    **style: Any,
) -> Any:
    """All pairs, with the rows in the order of a clustering.

    Past `resolution` rows, each pixel is the mean of a block of pairs. The diagonal stays
    blank, and so do NaN, masked and infinite pairs.

    Parameters
    ----------
    condensed : array_like
        From `pdist`, `psim` or `lla.similarity`. It may be memory-mapped.
    Z : linkage matrix, optional
        Gives the order. By default it is that of SciPy's average linkage: past 2,000 rows,
        of a fixed sample of that many, with each other row beside its nearest in the sample.
    labels : sequence, optional
        Shown for up to 60 rows.
    similarity : bool
        Whether greater values are more alike.
    resolution : int
        The most pixels along a side.
    ax : matplotlib.axes.Axes, optional
    **style
        For ``imshow``, such as ``cmap`` or ``vmax``.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> ax = sf.plot.heatmap(sf.pdist([[0], [9], [1]]), labels="abc")
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['b', 'a', 'c']
    """
    values = np.asarray(condensed)
    if values.ndim != 1 or len(values) == 0 or values.dtype.kind not in "biuf":
        raise ValueError(
            f"condensed must be a vector of real numbers, not {values.dtype} of shape "
            f"{values.shape}"
        )
    if np.ma.is_masked(condensed):
        values = np.where(np.ma.getmaskarray(condensed), np.nan, values)
    n = count_rows(len(values), "condensed")
    names, pixels = read_labels(labels, n), min(whole_number(resolution, "resolution"), n)
    order = cluster_order(values, n, similarity) if Z is None else read_tree(Z, "Z").leaves
    if len(order) != n:
        raise ValueError(f"Z has {len(order)} leaves, but condensed is for {n} rows")

    is_ours = ax is None
    ax = new_axes((6.4, 5.4)) if is_ours else check_axes(ax, "ax")
    style.setdefault("cmap", "viridis" if similarity else "viridis_r")
    style.setdefault("interpolation", "nearest")
    means = block_means(values, np.argsort(order) * pixels // n, pixels)
    image = ax.imshow(means, extent=(-0.5, n - 0.5, n - 0.5, -0.5), **style)
    ax.figure.colorbar(image, ax=ax, label="Similarity" if similarity else "Distance")
    if n <= MOST_LABELS:
        fit_labels(ax, [names[row] for row in order], "xy", may_grow=is_ours)
    else:
        ax.set_xlabel("Rows, in the order of the tree")
    return ax


def cluster_order(values: NDArray[Any], n: int, similarity: bool) -> NDArray[np.intp]:
    if n <= MOST_CLUSTERED:
        return average_linkage_order(values, similarity)
    sample = np.sort(np.random.default_rng(0).choice(n, MOST_CLUSTERED, replace=False))
    rows = np.arange(n)
    starts = row_start(n, rows)
    offsets = starts - rows - 1  # the pair i < j is at offsets[i] + j
    among = np.concatenate([values[offsets[i] + sample[sample > i]] for i in sample])
    sample = sample[average_linkage_order(among, similarity)]

    least, place = np.full(n, np.inf), np.full(n, len(sample))
    for rank, i in enumerate(sample):
        before, after = values[offsets[:i] + i], values[starts[i] : offsets[i] + n]
        distances = np.concatenate([before, [np.nan], after]) * (-1 if similarity else 1)
        nearer = distances < least
        least[nearer], place[nearer] = distances[nearer], rank
    place[sample] = np.arange(len(sample))
    return np.argsort(place, kind="stable")


def average_linkage_order(values: NDArray[Any], similarity: bool) -> NDArray[np.intp]:
    from scipy.cluster.hierarchy import linkage

    distances = values
    if similarity or not 0 <= values.min() <= values.max() < np.inf:
        distances = np.multiply(values, -1.0 if similarity else 1.0, dtype=np.float64)
        finite = np.isfinite(distances)
        low = distances.min(where=finite, initial=0)
        high = distances.max(where=finite, initial=0)
        np.nan_to_num(distances, copy=False, nan=high, posinf=high, neginf=low)
        distances -= low
    return read_tree(linkage(distances, "average"), "Z").leaves


def block_means(values: NDArray[Any], pixel_of: NDArray[np.intp], pixels: int) -> Floats:
    n, (totals, counts) = len(pixel_of), np.zeros((2, pixels, pixels))
    later = np.bincount(pixel_of).astype(float)  # rows after the current one, by pixel
    for i, pixel in enumerate(pixel_of):
        row, places = values[row_start(n, i) : row_start(n, i + 1)], pixel_of[i + 1 :]
        later[pixel] -= 1
        counts[pixel] += later
        if not (finite := np.isfinite(row)).all():
            counts[pixel] -= np.bincount(places[~finite], minlength=pixels)
            row = np.where(finite, row, 0)
        totals[pixel] += np.bincount(places, row, pixels)
    counts = counts + counts.T
    return (totals + totals.T) / np.where(counts > 0, counts, np.nan)
