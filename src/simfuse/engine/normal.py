"""The normal distribution's tails as expressions, with all their digits however far out."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from simfuse.engine import functions as fn
from simfuse.engine.expression import Apply, Expr, Floats
from simfuse.engine.isa import Op

PIVOT, DEGREE = 5.0, 23
FARTHEST = 1e50


@functools.cache
def coefficients() -> Floats:
    """Of (1 + a) Phi(-a) e^(a^2 / 2), which is smooth in t = (a - PIVOT) / (a + PIVOT)."""
    from numpy.polynomial import chebyshev
    from scipy.special import erfcx

    def smooth(t: Any) -> Any:
        a = PIVOT * (1 + t) / (1 - t)
        return (1 + a) * erfcx(a / math.sqrt(2)) / 2

    return np.asarray(
        chebyshev.cheb2poly(chebyshev.chebinterpolate(smooth, DEGREE)), np.float64
    )


def scaled_tail(z: Expr) -> tuple[Expr, Expr]:
    """Phi(-|z|) = first * e^second."""
    a = fn.at_most(abs(z), FARTHEST)
    return fn.polynomial((a - PIVOT) / (a + PIVOT), coefficients()) / (1 + a), a * a * -0.5


def tail(z: Expr) -> Expr:
    """Phi(-|z|)."""
    factor, exponent = scaled_tail(z)
    return factor * fn.exp(exponent)


def log_tail(z: Expr) -> Expr:
    factor, exponent = scaled_tail(z)
    return fn.log(factor) + exponent


def cdf(z: Expr) -> Expr:
    small = tail(z)
    return fn.where(z > 0, 1 - small, small)


def log_minus_log_cdf(z: Expr) -> Expr:
    """log(-log Phi(z)), even where Phi(z) rounds to 0 or 1."""
    (factor, exponent), above = scaled_tail(z), z > 0
    # Above 0, -log Phi = tail * log(u) / (u - 1) with u = 1 - tail, whose rounding cancels.
    u = fn.at_most(1 - factor * fn.exp(fn.at_least(exponent, -40)), 1 - 2.0**-53)
    logarithm = fn.log(fn.where(above, u, factor))
    scaled = fn.where(above, factor * logarithm / (u - 1), -(logarithm + exponent))
    return Apply(Op.MULTIPLY_ADD, above, exponent, fn.log(scaled))
