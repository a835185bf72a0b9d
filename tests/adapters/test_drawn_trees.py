"""Dendrograms against SciPy's coordinates and clusters, and labels against overlap."""

import pickle
from itertools import pairwise

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_rgba, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.text import Text
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from scipy.spatial import distance

from simfuse import lla, plot
from tests.adapters.test_drawn_plots import chain, clustered, no_windows, texts  # noqa: F401

METHODS = ["single", "complete", "average", "weighted", "ward", "centroid", "median"]
POINTS = np.random.default_rng(0).normal(size=(24, 6))
TREES = {method: hierarchy.linkage(POINTS, method) for method in METHODS} | {
    "ties": hierarchy.linkage(POINTS[:, :3] > 0, "average"),
    "zeros": hierarchy.linkage(np.zeros((5, 1))),
    "pair": hierarchy.linkage([[0], [1]]),
}
LONG_NAMES = [f"{i} Pygoscelis adeliae, Torgersen Island, Palmer" for i in range(60)]


def draw(Z, **keywords):
    return plot.dendrogram(Z, ax=Figure().subplots(), **keywords)


def links(ax):
    return np.array(ax.collections[0].get_segments())


def color_of_each_leaf(ax, n):
    """That of the last line to be drawn down to it."""
    colors = np.full((n, 4), np.nan)
    for lines in ax.collections:
        for line, color in zip(lines.get_segments(), lines.get_colors(), strict=True):
            colors[line[line[:, 1] == ax.get_ylim()[0], 0].astype(int)] = color
    return colors


def colors_of(labels):
    return to_rgba_array([f"C{label - 1}" for label in labels])


def boxes(labels):
    labels[0].figure.draw_without_rendering()
    return [Text.get_window_extent(label) for label in labels]


def overlap(labels):
    return any(a.overlaps(b) for a, b in pairwise(boxes(labels)))


def inches(ax):
    ax.figure.draw_without_rendering()
    return ax.bbox.size / ax.figure.dpi


@pytest.fixture(scope="module")
def noise():
    z = lla.similarity(np.random.default_rng(1).normal(size=(80, 4)))
    Z = lla.linkage(z)
    return Z, lla.level_statistics(Z, z)


@pytest.mark.parametrize(
    ("name", "leaves"), [(name, None) for name in TREES] + [(name, 9) for name in METHODS]
)
def test_links_and_sizes_are_scipys(name, leaves):
    Z = TREES[name]
    assert hierarchy.is_monotonic(Z) == (name not in ("centroid", "median"))
    ax = draw(Z, leaves=leaves)
    theirs = hierarchy.dendrogram(Z, leaves or len(Z) + 1, "lastp", no_plot=True)
    expected = np.stack([(np.array(theirs["icoord"]) - 5) / 10, theirs["dcoord"]], axis=-1)
    drawn = links(ax)
    bottom, top = ax.get_ylim()
    assert bottom < drawn[:, 1, 1].min() <= drawn[:, 1, 1].max() < top
    drawn[drawn[..., 1] == bottom, 1] = 0
    assert_allclose(sorted(drawn.tolist()), sorted(expected.tolist()))
    assert texts(ax.get_xticklabels()) == theirs["ivl"]


@pytest.mark.parametrize("name", TREES)
@pytest.mark.parametrize("cut", ["clusters", "height"])
def test_the_colours_are_fclusters(name, cut):
    Z, ax = TREES[name], Figure().subplots()
    order, criterion = hierarchy.leaves_list(Z), "maxclust" if cut == "clusters" else "distance"
    for value in (1, 7, 99) if cut == "clusters" else (0, Z[len(Z) // 2, 2]):
        for artist in [*ax.collections, *ax.texts, *ax.lines]:
            artist.remove()
        plot.dendrogram(Z, ax=ax, **{cut: value})
        expected = hierarchy.fcluster(Z, value, criterion)
        assert_array_equal(color_of_each_leaf(ax, len(order)), colors_of(expected[order]))
        assert texts(ax.texts) == [str(expected.max())]
        line = ax.lines[0].get_ydata()[0]
        assert hierarchy.fcluster(Z, line, "distance").max() == expected.max()


@pytest.mark.parametrize("clusters", [3, 12])
def test_a_collapsed_leaf_has_a_colour_only_within_one_cluster(clusters):
    Z = TREES["ward"]
    ax = draw(Z, leaves=6, clusters=clusters)
    order = hierarchy.leaves_list(Z)
    subtree = hierarchy.fcluster(Z, 6, "maxclust")[order]
    label = hierarchy.fcluster(Z, clusters, "maxclust")[order]
    groups = np.split(label, np.flatnonzero(np.diff(subtree)) + 1)
    expected = [f"C{g[0] - 1}" if np.ptp(g) == 0 else "0.2" for g in groups if len(g) > 1]
    assert_array_equal(ax.collections[-1].get_facecolors(), to_rgba_array(expected))


@pytest.mark.parametrize(("clusters", "tips"), [(None, 40), (70, 70), (250, 200)])
def test_a_large_tree_is_collapsed_as_far_as_its_cut_allows(clusters, tips, rng):
    Z = hierarchy.linkage(rng.normal(size=(300, 2)), "ward")
    ax = plot.dendrogram(Z, clusters=clusters)
    sizes = [int(t[1:-1]) if t[0] == "(" else 1 for t in texts(ax.get_xticklabels())]
    assert sorted(sizes) == sorted(np.bincount(hierarchy.fcluster(Z, tips, "maxclust"))[1:])


def test_the_top_of_a_long_chain_fills_the_picture():
    ax = draw(chain(20_000), clusters=2)
    assert texts(ax.get_xticklabels())[:2] == ["(19,961)", "19961"]
    assert np.ptp(links(ax)[:, 1, 1]) > 0.7 * np.ptp(ax.get_ylim())
    assert "19980" in texts(ax.get_yticklabels())


def test_rows_need_not_be_sorted_by_height():
    Z = [[0, 1, 5, 2], [2, 3, 1, 2], [4, 5, 9, 4]]
    assert texts(draw(Z, leaves=3).get_xticklabels()) == ["0", "1", "(2)"]


def test_negative_and_infinite_heights():
    ax = draw([[0, 1, -1, 2], [2, 3, 2, 2], [4, 5, np.inf, 4]], height=0)
    bottom, top = ax.get_ylim()
    first, second, last = links(ax)[:, 1, 1]
    assert bottom < first == -1
    assert 2 == second < top < last < np.inf
    assert_array_equal(color_of_each_leaf(ax, 4), colors_of([1, 1, 2, 3]))


@pytest.mark.parametrize(("keywords", "marks"), [({}, 3), ({"marks": 5}, 5)])
def test_only_the_best_levels_are_marked(noise, keywords, marks):
    Z, statistics = noise
    tree, levels = plot.dendrogram(Z, statistics, axes=Figure().subplots(2), **keywords)
    local = dict(zip(statistics.clusters, statistics.local_statistic, strict=True))
    shown = sorted((k for k in statistics.significant if k <= 30), key=local.get)
    assert len(shown) > marks
    assert set(levels.lines[1].get_xdata()) == set(shown[-marks:])
    assert set(map(int, texts(tree.texts))) == set(shown[-marks:])


def test_a_marked_level_that_is_coloured_has_one_line(noise):
    Z, statistics = noise
    best = statistics.ranked[statistics.ranked <= 30][0]
    ax, _ = plot.dendrogram(Z, statistics, clusters=best, marks=1, axes=Figure().subplots(2))
    assert [to_rgba(line.get_color()) for line in ax.lines] == [to_rgba("C3")]


def test_a_level_between_tied_merges_has_no_line(noise):
    Z, statistics = noise
    level = np.column_stack([Z[:, :2], np.ones(len(Z)), Z[:, 3]])
    tree, levels = plot.dendrogram(level, statistics, axes=Figure().subplots(2))
    assert not tree.lines
    assert len(levels.lines[1].get_xdata()) == 3


def test_labels_of_close_cuts_keep_apart_at_any_size(noise):
    Z, statistics = noise[0].copy(), noise[1]
    Z[-1, 2] *= 100
    ax, _ = plot.dendrogram(Z, statistics, marks=5, axes=Figure().subplots(2))
    assert len(ax.texts) == 5
    assert not overlap(ax.texts)
    copy = pickle.loads(pickle.dumps(ax))
    copy.figure.set_size_inches(3, 2)
    copy.invert_yaxis()
    assert not overlap(copy.texts)


@pytest.mark.parametrize("n", [12, 60])
def test_long_names_leave_the_tree_its_height_and_keep_apart(n):
    ax = plot.dendrogram(chain(n), labels=LONG_NAMES[:n])
    assert not overlap(ax.get_xticklabels())
    assert inches(ax)[1] > 4


def test_long_names_leave_the_heat_map_its_size():
    d = distance.pdist(POINTS[:8])
    assert min(inches(plot.heatmap(d, hierarchy.linkage(d), labels=LONG_NAMES[:8]))) > 4.5


def test_long_names_shrink_in_a_users_figure():
    figure = Figure((6, 4), layout="constrained")
    ax = plot.dendrogram(chain(8), labels=LONG_NAMES[:8], ax=figure.subplots())
    assert inches(ax)[1] > 2.2
    assert_array_equal(figure.get_size_inches(), (6, 4))


def test_names_of_several_lines_take_one():
    assert texts(draw(TREES["pair"], labels=["a\nb", "c"]).get_xticklabels()) == ["a b", "c"]


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"Z": np.eye(3)}, ValueError, "Z must be a linkage matrix"),
        ({"clusters": 0}, ValueError, "clusters must"),
        ({"clusters": 2.5}, TypeError, "clusters must"),
        ({"height": np.nan}, ValueError, "height must"),
        ({"height": "1"}, TypeError, "height must"),
        ({"clusters": 2, "height": 1}, ValueError, "clusters or by height"),
        ({"leaves": 1}, ValueError, "leaves must"),
        ({"marks": -1}, ValueError, "marks must"),
        ({"labels": 5}, TypeError, "labels must"),
        ({"labels": "ab"}, ValueError, "labels must"),
        ({"statistics": 3}, ValueError, "statistics must"),
        ({"ax": "left"}, TypeError, "ax must"),
        ({"axes": (1, 2)}, TypeError, "pass ax"),
        ({"statistics": clustered()[1], "ax": 1}, TypeError, "pair as axes"),
        ({"statistics": clustered()[1], "axes": 1}, ValueError, "axes must be a pair"),
        ({"statistics": clustered()[1], "axes": (1, 2)}, TypeError, "axes must"),
    ],
)
def test_bad_input_is_named_before_a_figure_is_opened(keywords, error, message):
    with pytest.raises(error, match=message):
        plot.dendrogram(**{"Z": chain(18)} | keywords)
    assert not pyplot.get_fignums()
