"""What each picture draws, read back from its axes."""

import io
import tracemalloc
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from scipy.spatial import distance

import simfuse as sf
from simfuse import lla, plot

AWKWARD = ["$x_$", "_a", "<b>", "$5 to $6", r"\frac", "a & b"]
CITYBLOCK = sf.measure("cityblock")


@pytest.fixture(autouse=True)
def no_windows():
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


def texts(artists):
    return [artist.get_text() for artist in artists]


def pixels(ax):
    return np.ma.filled(ax.images[0].get_array(), np.nan)


def bars(ax):
    """The label and length of each bar, from the top."""
    assert ax.yaxis_inverted()
    assert_allclose([bar.get_center()[1] for bar in ax.patches], ax.get_yticks(), atol=1e-9)
    lengths = [bar.get_width() for bar in ax.patches]
    return list(zip(texts(ax.get_yticklabels()), lengths, strict=True))


def ordered_square(condensed, Z):
    square, order = distance.squareform(condensed, checks=False), hierarchy.leaves_list(Z)
    np.fill_diagonal(square, np.nan)
    return square[np.ix_(order, order)]


def chain(n):
    """The deepest tree on n leaves."""
    steps = np.arange(1.0, n)
    return np.column_stack([np.append(0, n + steps[:-1] - 1), steps, steps, steps + 1])


def clustered(n=18):
    X = np.random.default_rng(0).normal(size=(n, 2)) + 8 * (np.arange(n) % 3)[:, None]
    z = lla.similarity(X)
    Z = lla.linkage(z)
    return Z, lla.level_statistics(Z, z)


@pytest.mark.parametrize("method", [None, "ward"])
def test_a_heat_map_is_the_matrix_in_the_order_of_the_tree(method, rng):
    d = distance.pdist(rng.normal(size=(9, 2)))
    Z = hierarchy.linkage(d, method or "average")
    ax = plot.heatmap(d, Z if method else None, labels="abcdefghi")
    assert_array_equal(pixels(ax), ordered_square(d, Z))
    names = ["abcdefghi"[leaf] for leaf in hierarchy.leaves_list(Z)]
    assert texts(ax.get_xticklabels()) == texts(ax.get_yticklabels()) == names
    assert ax.images[0].colorbar.ax.get_ylabel() == "Distance"


def test_similarities_put_the_most_alike_together(rng):
    d = distance.pdist(rng.normal(size=(9, 2)))
    ax = plot.heatmap(1 - d, similarity=True)
    assert_array_equal(pixels(ax), ordered_square(1 - d, hierarchy.linkage(d, "average")))
    assert ax.images[0].colorbar.ax.get_ylabel() == "Similarity"


@pytest.mark.parametrize("n", [70, 73])
def test_a_pixel_is_the_mean_of_the_finite_pairs_of_its_block(n, rng):
    d = distance.pdist(rng.normal(size=(n, 2)))
    Z = hierarchy.linkage(d)
    d[::11], d[5] = np.nan, np.inf
    square = np.ma.masked_invalid(ordered_square(d, Z))
    blocks = [np.arange(n) * 7 // n == pixel for pixel in range(7)]
    expected = [[square[rows][:, columns].mean() for columns in blocks] for rows in blocks]
    assert_allclose(pixels(plot.heatmap(d, Z, resolution=7)), expected)


@pytest.mark.parametrize(
    "d", [[1, np.nan, 3], [1, np.inf, 3], np.ma.array([1, 99, 3], mask=[0, 1, 0])]
)
def test_a_pair_without_a_value_stays_blank(d):
    shown = pixels(plot.heatmap(d))
    assert sorted(shown[~np.isnan(shown)]) == [1, 1, 3, 3]


@pytest.mark.parametrize("similarity", [False, True])
def test_past_the_sample_every_row_joins_its_cluster(similarity, rng, monkeypatch):
    monkeypatch.setattr(plot.matrix, "MOST_CLUSTERED", 15)
    groups = np.arange(60) % 3
    d = distance.pdist(rng.random((60, 2)) + 10 * groups[:, None])
    d[::17] = np.nan
    ax = plot.heatmap(-d if similarity else d, similarity=similarity)
    order = [int(text) for text in texts(ax.get_yticklabels())]
    assert sorted(order) == list(range(60))
    assert np.count_nonzero(np.diff(groups[order])) == 2


def test_a_heat_map_with_a_tree_copies_nothing(rng):
    d, ax = rng.random(1500 * 1499 // 2, np.float32), Figure().subplots()
    d.flags.writeable = False
    tracemalloc.start()
    try:
        plot.heatmap(d, chain(1500), resolution=50, ax=ax)
        assert tracemalloc.get_traced_memory()[1] < d.nbytes / 2
    finally:
        tracemalloc.stop()


def test_style_reaches_the_image():
    image = plot.heatmap([1, 2, 3], cmap="gray", vmax=9).images[0]
    assert (image.get_cmap().name, image.get_clim()[1]) == ("gray", 9)


def test_an_explanation_has_the_greatest_contribution_first():
    ax = plot.explanation(CITYBLOCK.explain({"a": 0, "b": 0, "c": 0}, {"a": 1, "b": 4, "c": 2}))
    assert bars(ax) == [("b", 4), ("c", 2), ("a", 1)]
    assert texts(ax.texts) == ["4", "2", "1"]
    assert ax.get_title() == "Distance 7"


def test_the_least_contributions_share_a_bar():
    ax = plot.explanation(CITYBLOCK.explain([0] * 5, [1, 2, 3, 4, 5]), top=2)
    assert bars(ax) == [("4", 5), ("3", 4), ("3 more", 6)]


def test_an_attribute_that_was_not_compared_says_so():
    explained = CITYBLOCK.explain({"a": 0, "b": np.nan}, {"a": 1, "b": 2}, nan_policy="omit")
    assert bars(plot.explanation(explained)) == [("a", 2), ("b (not compared)", 0)]


def test_an_infinite_contribution_is_written_out():
    ax = plot.explanation(CITYBLOCK.explain([0, np.inf], [1, 2]))
    ax.figure.canvas.draw()
    assert texts(ax.texts) == ["inf", "1"]


def test_implied_weights_of_euclidean_are_the_shares_of_variance(rng):
    table = pd.DataFrame(rng.normal(size=(20, 3)) * [1, 9, 3], columns=["a", "b", "c"])
    names, lengths = zip(
        *bars(plot.implied_weights(sf.measure("euclidean").implied_weights(table))), strict=True
    )
    assert names == ("b", "c", "a")
    assert_allclose(lengths, (table.var() / table.var().sum())[list(names)])


def test_a_dendrogram_has_the_links_of_scipys():
    Z, statistics = clustered()
    ax, _ = plot.dendrogram(Z, statistics)
    theirs = hierarchy.dendrogram(Z, no_plot=True)
    links = np.stack([(np.array(theirs["icoord"]) - 5) / 10, theirs["dcoord"]], axis=-1)
    drawn = np.array(ax.collections[0].get_segments())
    assert_allclose(sorted(drawn.tolist()), sorted(links.tolist()))
    assert texts(ax.get_xticklabels()) == theirs["ivl"]


def test_each_cut_leaves_as_many_clusters_as_it_says():
    Z, statistics = clustered()
    ax, _ = plot.dendrogram(Z, statistics)
    said = [int(text) for text in texts(ax.texts)]
    cuts = [hierarchy.fcluster(Z, line.get_ydata()[0], "distance").max() for line in ax.lines]
    assert 0 < len(said) <= 3
    assert cuts == said
    assert set(said) <= set(statistics.significant)


def test_the_statistics_of_the_coarsest_levels_are_drawn():
    Z, statistics = clustered()
    _, ax = plot.dendrogram(Z, statistics, levels=8)
    overall, peaks = ax.lines
    assert_array_equal(overall.get_xdata(), range(8, 1, -1))
    assert_array_equal(overall.get_ydata(), statistics.global_statistic[-7:])
    assert_allclose([bar.get_height() for bar in ax.patches], statistics.local_statistic[-7:])
    assert list(peaks.get_xdata()) == [k for k in statistics.significant if k <= 8]


def test_a_tree_deeper_than_the_recursion_limit(rng):
    Z = chain(1200)
    statistics = lla.level_statistics(Z, rng.normal(size=1200 * 1199 // 2))
    ax, _ = plot.dendrogram(Z, statistics, leaves=1200)
    assert len(ax.collections[0].get_segments()) == 1199
    assert not ax.get_xticklabels()


def draw_heatmap(names, axes):
    return plot.heatmap(np.arange(15), labels=names, ax=axes[0])


def draw_explanation(names, axes):
    explained = CITYBLOCK.explain(dict.fromkeys(names, 0), dict.fromkeys(names, 1))
    return plot.explanation(explained, ax=axes[0])


def draw_weights(names, axes):
    weights = CITYBLOCK.implied_weights(pd.DataFrame(np.eye(6), columns=names))
    return plot.implied_weights(weights, ax=axes[0])


def draw_dendrogram(names, axes):
    return plot.dendrogram(*clustered(6), labels=names, axes=axes)[0]


each_picture = pytest.mark.parametrize(
    "draw", [draw_heatmap, draw_explanation, draw_weights, draw_dendrogram]
)


def written(figure):
    """Every string of the saved picture."""
    svg = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(svg, format="svg")
    return {node.text for node in ElementTree.fromstring(svg.getvalue()).findall(".//{*}text")}


@each_picture
def test_a_users_text_stays_text(draw):
    assert set(AWKWARD) <= written(draw(AWKWARD, Figure().subplots(2)).figure)


@each_picture
def test_a_long_label_is_cut(draw):
    assert "x" * 39 + "…" in written(draw(["x" * 500, *"abcde"], Figure().subplots(2)).figure)


@each_picture
def test_given_axes_are_used_and_no_figure_is_opened(draw):
    axes = Figure().subplots(2)
    assert draw(list("abcdef"), axes) is axes[0]
    assert not pyplot.get_fignums()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: plot.heatmap(np.eye(3)), ValueError, r"condensed .* shape \(3, 3\)"),
        (lambda: plot.heatmap([1j, 2, 3]), ValueError, "real numbers, not complex"),
        (lambda: plot.heatmap([1, 2]), ValueError, "condensed has 2 entries"),
        (lambda: plot.heatmap([1, 2, 3], chain(4)), ValueError, "Z has 4 leaves"),
        (lambda: plot.heatmap([1, 2, 3], labels="ab"), ValueError, "labels"),
        (lambda: plot.heatmap([1, 2, 3], resolution=0), ValueError, "resolution"),
        (lambda: plot.explanation([1, 2]), TypeError, "Measure.explain"),
        (lambda: plot.explanation(CITYBLOCK.explain([0], [1]), top=0), ValueError, "top"),
        (lambda: plot.implied_weights({"a": 1}), TypeError, "Measure.implied_weights"),
        (lambda: plot.dendrogram(chain(5), clustered()[1]), ValueError, "same tree"),
        (lambda: plot.dendrogram(*clustered(), levels=1), ValueError, "levels"),
    ],
)
def test_bad_input_is_named_before_a_figure_is_opened(call, error, message):
    with pytest.raises(error, match=message):
        call()
    assert not pyplot.get_fignums()
