"""Checks that a peer computes what we do. Tolerances are relative, or absolute below 1."""

import numpy as np

CHUNK = 1 << 15  # results can fill much of the memory


def close(values, expected, tolerance):
    with np.errstate(invalid="ignore"):
        return np.abs(values - expected) <= tolerance * (1 + np.abs(expected))


def same_values(result, expected, tolerance):
    result, expected = np.asarray(result), np.asarray(expected)
    np.testing.assert_equal(result.shape, expected.shape)
    result, expected = result.reshape(-1), expected.reshape(-1)
    for start in range(0, expected.size, CHUNK):
        chunks = result[start : start + CHUNK], expected[start : start + CHUNK]
        if not close(*chunks, tolerance).all():  # slower, but it knows NaN and explains itself
            np.testing.assert_allclose(*chunks, rtol=tolerance, atol=tolerance)


def same_neighbors(result, expected, tolerance):
    """The same distances, and the same rows but for ties. The last may tie with one unseen."""
    same_values(result[0], expected[0], tolerance)
    distances, indices = expected
    apart = ~close(distances[:, 1:], distances[:, :-1], 2 * tolerance)
    alone = apart.copy()
    alone[:, 1:] &= apart[:, :-1]
    np.testing.assert_array_equal(result[1][:, :-1][alone], indices[:, :-1][alone])


def same_graph(result, expected, tolerance, *, threshold):
    """The same stored pairs and values, but for pairs that round across the threshold."""
    np.testing.assert_equal(result.shape, expected.shape)
    graphs = result.tocoo(), expected.tocoo()
    places = [np.ravel_multi_index(graph.coords, graph.shape) for graph in graphs]
    _, *shared = np.intersect1d(*places, return_indices=True)
    same_values(graphs[0].data[shared[0]], graphs[1].data[shared[1]], tolerance)
    for graph, both in zip(graphs, shared, strict=True):
        others = np.delete(graph.data, both)
        same_values(others, np.full(others.shape, threshold), tolerance)


def agrees(call, result, expected):
    """Only a lossy call may disagree without an error."""
    try:
        call.check(call.convert(result) if call.convert else result, expected, call.tolerance)
    except AssertionError as error:
        if call.lossy:
            return False
        error.add_note(f"{call.label} disagrees with simfuse")
        raise
    return True
