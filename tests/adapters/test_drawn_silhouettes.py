"""Silhouettes, shares and the rows' values, read back from their axes."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import simfuse as sf
from simfuse import plot
from tests.adapters.test_drawn_plots import AWKWARD, no_windows, texts, written  # noqa: F401

WIDTHS = [0.2, -0.4, 0.8, 0.5, 0.1]


def signed_area(path):
    x, y = path.vertices.T
    return ((x[1:] + x[:-1]) / 2 * np.diff(y)).sum()


@pytest.mark.parametrize(
    "hold",
    [
        list,
        np.array,
        pd.Categorical,
        lambda v: pd.Series(v, [4, 3, 2, 1, 0]),
        pl.Series,
        pa.array,
    ],
)
def test_each_cluster_has_its_widths_falling(hold):
    ax = plot.silhouette(WIDTHS, hold(list("babba")), ax=Figure().subplots())
    first, second = ax.collections[0].get_paths()
    assert_allclose(first.vertices[1:-2:2, 0], [0.1, -0.4])
    assert_allclose(second.vertices[1:-2:2, 0], [0.8, 0.5, 0.2])
    assert_allclose([signed_area(first), signed_area(second)], [-0.3, 1.5])
    assert first.vertices[:, 1].max() < second.vertices[:, 1].min()
    assert texts(ax.get_yticklabels()) == ["a (2)", "b (3)"]
    assert texts(ax.child_axes[0].get_yticklabels()) == ["-0.15", "0.50"]
    assert_allclose(ax.lines[-1].get_xdata(), 0.24)
    assert not pyplot.get_fignums()


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        (pd.Categorical(list("babba"), list("cba"), ordered=True), ["b (3)", "a (2)"]),
        (pl.Series(list("babba"), dtype=pl.Enum(list("cba"))), ["b (3)", "a (2)"]),
        (
            np.array([1, 0, 1, 1, 0], "M8[D]").astype("M8[ns]"),
            ["1970-01-01 (2)", "1970-01-02 (3)"],
        ),
    ],
)
def test_declared_orders_and_dates(labels, names):
    ax = plot.silhouette(WIDTHS, labels, ax=Figure().subplots())
    assert texts(ax.get_yticklabels()) == names


def test_labels_that_cannot_be_sorted():
    ax = plot.silhouette(WIDTHS, [(1, 2), "a", (1, 2), 7, 7], ax=Figure().subplots())
    assert texts(ax.get_yticklabels()) == ["(1, 2) (2)", "a (1)", "7 (2)"]


@pytest.mark.parametrize("own_figure", [True, False])
def test_many_rows_and_clusters_stay_small_and_apart(rng, own_figure):
    labels = np.append(np.arange(100), rng.geometric(0.2, 49_900) % 100)
    widths = rng.uniform(-0.2, 1, 50_000)
    ax = plot.silhouette(widths, labels, ax=None if own_figure else Figure().subplots())
    paths = ax.collections[0].get_paths()
    assert sum(len(path.vertices) for path in paths) < 10_000
    assert_allclose(list(map(signed_area, paths)), np.bincount(labels, widths), 0.03)
    ax.figure.draw_without_rendering()
    names = ax.get_yticklabels()
    assert len(names) == 100 if own_figure else 10 < len(names) < 100
    places = ax.transData.transform([(0, y) for y in ax.get_yticks()])[:, 1]
    assert abs(np.diff(places)).min() * 72 / ax.figure.dpi > names[0].get_fontsize()


def test_several_partitions_give_the_mean_against_k():
    widths = [[0.1, 0.2, 0.3, 0.4], [0.5, 0.5, 0.7, 0.7], [0, 0, 0, 0]]
    ax = plot.silhouette(widths, [list("abcc"), np.array([5, 5, 9, 9]), range(4)])
    assert_allclose(ax.lines[0].get_xydata(), [[2, 0.6], [3, 0.25], [4, 0]])
    assert_allclose(ax.lines[1].get_xydata(), [[2, 0.6]])


@pytest.mark.parametrize(
    ("widths", "labels", "error", "message"),
    [
        (WIDTHS, "abab", ValueError, "5 rows, but labels has 4"),
        (WIDTHS, [0, 1, np.nan, 0, 1], ValueError, "row 2"),
        (WIDTHS, ["a", None, "a", "b", "b"], ValueError, "row 1"),
        (WIDTHS, 3, TypeError, "labels must be a sequence"),
        (WIDTHS, np.eye(5), TypeError, "one label for each row"),
        ([WIDTHS] * 2, range(5), ValueError, "2 partitions"),
        ([WIDTHS] * 2, ["ababa", "ab"], ValueError, r"labels\[1\] has 2"),
        ([0, 2], "ab", ValueError, r"widths\[1\] is 2"),
        ([0, np.nan], "ab", ValueError, r"widths\[1\] is nan"),
        ([], [], ValueError, "widths must have the shape"),
        (["a", "b"], [0, 1], ValueError, "widths must hold real numbers"),
    ],
)
def test_bad_input_is_named_before_a_figure_is_opened(widths, labels, error, message):
    with pytest.raises(error, match=message):
        plot.silhouette(widths, labels)
    assert not pyplot.get_fignums()


def test_names_of_clusters_and_values_stay_text():
    ax = plot.silhouette(np.zeros(6), AWKWARD, ax=Figure().subplots())
    assert {f"{name} (1)" for name in AWKWARD} <= written(ax.figure)
    explained = sf.measure("hamming").explain(AWKWARD, [None] * 6)
    ax = plot.explanation(explained, ax=Figure().subplots())
    assert {f"{name}  vs  missing" for name in AWKWARD} <= written(ax.figure)


def test_values_stand_beside_their_bars():
    ax = plot.explanation(sf.measure("cityblock").explain([1, 2, 3], [2, 9.5, 6]), top=2)
    assert texts(ax.get_yticklabels()) == ["1", "2", "1 more"]
    assert texts(ax.child_axes[0].get_yticklabels()) == ["2  vs  9.5", "3  vs  6"]
    assert list(ax.child_axes[0].get_yticks()) == [0, 1]


def test_shares_stand_beside_weights():
    table = pd.DataFrame({"a": [0, 0, 0, 1], "b": [0, 0, 1, 1], "c": [5] * 4})
    ax = plot.implied_weights(sf.measure("gower").implied_weights(table))
    assert texts(ax.get_yticklabels()) == ["b", "a", "c"]
    lengths = [bars.datavalues for bars in ax.containers]
    assert_allclose(lengths, [[1 / 3] * 3, [4 / 7, 3 / 7, 0]])
    assert texts(ax.get_legend().texts) == ["Implied weight", "Share of the mean distance"]
