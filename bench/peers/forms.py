"""Peers' results in our form. Peers without a condensed form are not charged for this."""

import numpy as np
from scipy.spatial.distance import squareform


def upper_triangle(square):
    return squareform(np.asarray(square), checks=False)


def from_matrix(function):
    return upper_triangle if function == "pdist" else np.asarray
