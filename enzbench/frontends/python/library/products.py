"""Products. The innermost loops run along rows, where they can be vectorised."""

import math
from typing import Any

import numpy as np

from enzbench.frontends.python.calls.registry import implements
from enzbench.frontends.python.library.primitives import (
    allocate,
    broadcast_shapes,
    cast_to,
    einsum_labels,
    is_contiguous,
    operand,
    refuse,
    require_one_of,
    several,
    stored,
    strided,
    strides_of,
    tabulate,
    unrolled,
)
from enzbench.frontends.python.library.reductions import total_of


def require_fit(m: Any, n: Any) -> None:
    if m != n:
        raise ValueError(f"the inner lengths of this product differ: {m} and {n}")


def inner_product(a: Any, b: Any) -> Any:
    return cast_to(total_of(tabulate(a.shape, lambda k: a[k] * b[k])), np.result_type(a, b))


def _multiply_into(result: Any, a: Any, b: Any) -> None:
    if result.ndim > 1:
        for i in range(len(result)):
            _multiply_into(result[i], a[i], b[i] if b.ndim > 2 else b)
    else:
        for k in range(len(b)):
            factor = a[k]
            for j in range(len(result)):
                result[j] += factor * b[k, j]


@implements(np.matmul)
def matmul(a: Any, b: Any) -> Any:
    a, b = several(a), several(b)
    require_fit(a.shape[-1], b.shape[-2 if b.ndim > 1 else 0])
    if b.ndim == 1:
        if a.ndim > 1:
            b = stored(b)
        return stored(tabulate(a.shape[:-1], lambda *index: inner_product(a[index], b)))
    b = stored(b)
    if b.ndim > 2:
        if a.ndim == 1:
            return matmul(a[None], b)[..., 0, :]
        stacked = broadcast_shapes(a.shape[:-2], b.shape[:-2])
        a, b = np.broadcast_to(a, stacked + a.shape[-2:]), np.broadcast_to(b, stacked + b.shape[-2:])
    elif a.ndim > 1 and not is_contiguous(b):
        b = stored(np.array(b))
    result = allocate((*a.shape[:-1], b.shape[-1]), np.result_type(a, b))
    _multiply_into(result, a, b)
    return result


@implements(np.dot, "ndarray.dot")
def dot(a: Any, b: Any) -> Any:
    a, b = operand(a), operand(b)
    if b.ndim > 2:
        refuse("np.dot takes a vector or a matrix on the right here", "use @ or np.einsum")
    return matmul(a, b) if a.ndim and b.ndim else np.array(a) * np.array(b)


@implements(np.vdot)
def vdot(a: Any, b: Any) -> Any:
    return matmul(np.ravel(a), np.ravel(b))


@implements(np.inner)
def inner(a: Any, b: Any) -> Any:
    return dot(a, np.transpose(b))


@implements(np.tensordot)
def tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    a, b = stored(a), stored(b)
    if not isinstance(axes, int):
        refuse("np.tensordot takes a number of axes here", "use np.einsum")
    rows, columns, shared = a.shape[: a.ndim - axes], b.shape[axes:], b.shape[:axes]
    for m, n in zip(a.shape[a.ndim - axes :], shared, strict=True):
        require_fit(m, n)
    left, right = (
        a.reshape(math.prod(rows), math.prod(shared)),
        b.reshape(math.prod(shared), math.prod(columns)),
    )
    return matmul(left, right).reshape(rows + columns)


@implements(np.outer)
def outer(a: Any, b: Any) -> Any:
    return np.ravel(a)[:, None] * np.ravel(b)


@implements("subtract.outer")
def outer_difference(a: Any, b: Any) -> Any:
    return stored(a)[(..., *(None,) * np.ndim(b))] - stored(b)


@implements("add.outer")
def outer_sum(a: Any, b: Any) -> Any:
    return stored(a)[(..., *(None,) * np.ndim(b))] + stored(b)


@implements(np.kron)
def kron(a: Any, b: Any) -> Any:
    if np.ndim(a) == 0 or np.ndim(b) == 0:
        return np.array(a) * np.array(b)
    if np.ndim(a) == 1 and np.ndim(b) == 1:
        return np.ravel(outer(a, b))
    a, b = stored(np.atleast_2d(a)), stored(np.atleast_2d(b))
    if a.ndim > 2 or b.ndim > 2:
        refuse("np.kron takes vectors and matrices here", "use broadcasting and reshape")
    return np.reshape(a[:, None, :, None] * b[:, None, :], (len(a) * len(b), a.shape[1] * b.shape[1]))


@implements(np.cross, np.linalg.cross)
def cross(a: Any, b: Any) -> Any:
    a, b = stored(a), stored(b)
    if a.shape[-1] != 3 or b.shape[-1] != 3:
        raise ValueError("a cross product needs vectors of length 3")
    result = allocate((*broadcast_shapes(a.shape[:-1], b.shape[:-1]), 3), np.result_type(a, b))
    for i, j, k in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
        result[..., i] = a[..., j] * b[..., k] - a[..., k] * b[..., j]
    return result


@implements(np.trace, "ndarray.trace")
def trace(a: Any, offset: Any = 0) -> Any:
    return np.sum(np.diagonal(a, offset))


@implements(np.convolve)
def convolve(a: Any, v: Any, mode: Any = "full") -> Any:
    require_one_of(mode, ("full", "same", "valid"))
    a, v = stored(np.atleast_1d(a)), stored(np.atleast_1d(v))
    short, long = min(len(a), len(v)), max(len(a), len(v))
    if short == 0:
        raise ValueError("an empty array cannot be convolved")
    full = allocate((long + short - 1,), np.result_type(a, v))
    for k in range(len(v)):
        for i in range(len(a)):
            full[k + i] += v[k] * a[i]
    start, count = {
        "full": (0, len(full)),
        "same": ((short - 1) // 2, long),
        "valid": (short - 1, long - short + 1),
    }[mode]
    return full[start : start + count]


@implements(np.polyval)
def polyval(p: Any, x: Any) -> Any:
    def horner(*index: Any) -> Any:
        t, total = x[index] if index else x, 0
        for coefficient in p:
            total = total * t + coefficient
        return total

    p, x = stored(p), np.asarray(x)
    return stored(tabulate(x.shape, horner))


@implements(np.einsum)
def einsum(subscripts: Any, *operands: Any, optimize: Any = False) -> Any:
    inputs, labels, kept = einsum_labels(subscripts)
    if tuple(len(own) for own in inputs) != tuple(np.ndim(a) for a in operands):
        refuse("the subscripts do not fit the operands", "give one letter for each axis")
    product = _labelled(stored(operands[0]), inputs[0], labels)  # If that is all, NumPy too gives a view.
    for own, a in zip(inputs[1:], operands[1:], strict=True):
        product = product * _labelled(stored(a), own, labels)
    return product if kept == labels else np.sum(product, unrolled(range(kept, labels)), product.dtype)


def _labelled(a: Any, own: Any, labels: Any) -> Any:
    """A view with one axis for each label: of length 1 if `a` lacks it, a diagonal if it has it twice."""
    if not own:
        return a
    shape: Any = ()
    strides: Any = ()
    for label in unrolled(range(labels)):
        axes = tuple(axis for axis in range(a.ndim) if own[axis] == label)
        for axis in axes:
            require_fit(a.shape[axis], a.shape[axes[0]])
        shape += (a.shape[axes[0]] if axes else 1,)
        strides += (sum(strides_of(a)[axis] for axis in axes),)
    return strided(a, shape, strides)
