"""Summaries of samples: covariances, histograms and quantiles."""

import operator
from typing import Any

import numpy as np

from enzbench.frontends.python.calls.registry import implements
from enzbench.frontends.python.library.primitives import (
    allocate,
    cast_to,
    fixed,
    float_type,
    operand,
    refuse,
    several,
    stored,
)
from enzbench.frontends.python.library.reductions import axis_of


def _variables(m: Any, rowvar: Any) -> Any:
    """One in each row."""
    m = several(m)
    if m.ndim > 2:
        refuse("a covariance is of a vector or a matrix", "reshape the array")
    return m[None] if m.ndim == 1 else m if fixed(rowvar, "`rowvar`") else m.T


def _weights(given: Any, count: Any) -> Any:
    weights = stored(cast_to(given, float))
    if len(weights) != count or (weights < 0).any():
        raise ValueError(f"{count} samples need as many weights, none of them negative")
    return weights


@implements(np.cov)
def cov(
    m: Any,
    y: Any = None,
    rowvar: Any = True,
    bias: Any = False,
    ddof: Any = None,
    fweights: Any = None,
    aweights: Any = None,
) -> Any:
    x = _variables(m, rowvar) if y is None else np.vstack((_variables(m, rowvar), _variables(y, rowvar)))
    x, lost = stored(cast_to(x, float)), int(not bias) if ddof is None else ddof
    count = x.shape[1]
    if fweights is None and aweights is None:
        weighted = centred = stored(x - stored(np.mean(x, 1, keepdims=True)))
        freedom = count - lost
    else:
        shares = 1.0 if aweights is None else _weights(aweights, count)
        weights = stored(shares * (1.0 if fweights is None else _weights(fweights, count)))
        total = np.sum(weights)
        centred = stored(x - stored(x @ weights / total)[:, None])
        weighted, freedom = centred * weights, total - lost * np.sum(weights * shares) / total
    matrix = centred @ weighted.T / float(max(freedom, 0))
    return matrix[0, 0] if y is None and np.ndim(m) == 1 else matrix


@implements(np.corrcoef)
def corrcoef(x: Any, y: Any = None, rowvar: Any = True) -> Any:
    matrix = stored(cov(x, y, rowvar))
    if matrix.ndim == 0:
        return matrix / matrix
    deviations = stored(np.sqrt(np.diagonal(matrix)))
    return np.clip(matrix / deviations[:, None] / deviations, -1, 1)


def _even_edges(a: Any, bins: Any, ends: Any) -> Any:
    if operator.index(bins) < 1:
        raise ValueError("`bins` must be positive, when an integer")
    low, high = 0.0, 1.0
    if ends is not None:
        low, high = float(ends[0]), float(ends[1])
    elif len(a):
        low, high = float(np.min(a)), float(np.max(a))
    if not (np.isfinite(low) and np.isfinite(high) and low <= high):
        raise ValueError("the range of a histogram must be finite, with its lower end first")
    margin = 0.5 * (low == high)
    return cast_to(np.linspace(low - margin, high + margin, bins + 1), float_type(a))


@implements(np.histogram)
def histogram(a: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None) -> Any:
    if isinstance(bins, str):
        refuse("a histogram cannot choose its own bins here", "give their number, or their edges")
    if weights is not None and np.shape(weights) != np.shape(a):
        raise ValueError("weights should have the same shape as a")
    a = stored(np.ravel(a))
    edges = stored(np.array(bins) if np.ndim(bins) else _even_edges(a, bins, range))
    if len(edges) == 0 or (edges[1:] < edges[:-1]).any():
        raise ValueError("`bins` must increase monotonically, when an array")
    shares = stored(np.broadcast_to(1, len(a)) if weights is None else np.ravel(weights))
    counts = allocate((len(edges) - 1,), shares.dtype)
    for x, share in zip(a, shares, strict=True):
        if edges[0] <= x <= edges[-1] and len(counts):  # The last bin includes its upper edge.
            counts[min(np.searchsorted(edges, x, "right"), len(counts)) - 1] += share
    if density is not None and fixed(density, "`density`"):
        return counts / np.diff(edges) / np.sum(counts), edges
    return counts, edges


@implements(np.quantile)
def quantile(a: Any, q: Any, axis: Any = None) -> Any:
    """Linear between the two nearest of the sorted values."""
    if axis is None:
        return quantile(np.ravel(a), q, 0)
    a, q = several(a), stored(q)
    ordered = np.sort(np.moveaxis(cast_to(a, float_type(a)), axis_of(axis, a.ndim), 0), 0)
    last = len(ordered) - 1
    if last < 0 or not np.all((q >= 0) & (q <= 1)):
        raise ValueError("a quantile lies between 0 and 1, and is of one value or more")
    below = stored(cast_to(q * last, int))
    share = q * last - below
    if q.ndim:
        share = share[(..., *(None,) * (a.ndim - 1))]
    low, high = ordered[below], ordered[np.minimum(below + 1, last)]
    return np.where(np.isnan(ordered[last]), np.nan, low + (high - low) * share)


@implements(np.percentile)
def percentile(a: Any, q: Any, axis: Any = None) -> Any:
    return quantile(a, operand(q) / 100, axis)
