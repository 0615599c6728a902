"""NumPy's functions on arrays of complex numbers: those that are right as they stand, and the rest.

A function refuses them unless it is given to `take_complex` or to `on_complex`.
"""

from typing import Any

import numpy as np

from enzbench.frontends.python.calls.registry import on_complex, take_complex
from enzbench.frontends.python.library import linear_algebra, scipy_linalg
from enzbench.frontends.python.library.complex_parts import paired
from enzbench.frontends.python.library.primitives import allocate, float_type, refuse, several, stored

_FUNCTIONS = """
    abs add angle conj divide equal imag isclose iscomplex iscomplexobj isnan isreal isrealobj logical_and
    logical_not logical_or logical_xor multiply negative not_equal positive power real reciprocal square
    subtract where

    all allclose any array_equal average count_nonzero cumprod cumsum mean nansum prod std sum trapezoid var

    arange array asarray ascontiguousarray astype complex64 complex128 copy diag eye finfo fromiter full
    full_like identity linspace meshgrid ones ones_like result_type tri tril triu vander zeros zeros_like

    append atleast_1d atleast_2d broadcast_to column_stack concatenate copyto delete diagonal diff expand_dims
    fill_diagonal flatnonzero flip fliplr flipud gradient hstack insert isscalar moveaxis ndim nonzero pad
    ravel repeat reshape roll shape size split squeeze stack swapaxes take tile transpose vstack

    convolve cross dot einsum inner kron matmul outer polyval tensordot trace vdot"""
_METHODS = "conj flatten item reshape tolist transpose view"

take_complex(*(getattr(np, name) for name in _FUNCTIONS.split()))
take_complex(*(f"ndarray.{name}" for name in _METHODS.split()))


@on_complex(np.linalg.norm)
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: Any = False) -> Any:
    return np.linalg.norm(_sizes(x, ord, axis), ord, axis, keepdims)


def _sizes(x: Any, ord: Any, axis: Any) -> Any:
    """Every norm depends only on the sizes of the elements, but for those of singular values."""
    if (np.ndim(x) == 2 if axis is None else isinstance(axis, tuple)) and ord in (2, -2, "nuc"):
        refuse("this norm of a complex matrix is not supported", "use 'fro', 1 or np.inf")
    return np.abs(x)


@on_complex("scipy.linalg.norm")
def scaled_norm(a: Any, ord: Any = None, axis: Any = None, keepdims: Any = False) -> Any:
    return linear_algebra.scaled_norm(_sizes(a, ord, axis), ord, axis, keepdims)


def as_real_matrix(a: Any) -> Any:
    """[[Re A, −Im A], [Im A, Re A]], which does to [Re x, Im x] what A does to x."""
    if np.ndim(a) < 2:
        refuse("a matrix is needed here", "pass a 2-D array")
    a = stored(a)
    m, n = a.shape[-2:]
    whole = allocate((*a.shape[:-2], 2 * m, 2 * n), float_type(a.real))
    whole[..., :m, :n] = whole[..., m:, n:] = a.real
    whole[..., m:, :n] = a.imag
    whole[..., :m, n:] = -whole[..., m:, :n]
    return whole


@on_complex(np.linalg.solve)
def solve(a: Any, b: Any) -> Any:
    a, b = several(a), stored(b)
    if b.ndim == 1:
        return stored(np.array(solve(a, b[:, None])[..., 0]))
    if a.shape[-2] != a.shape[-1]:
        raise np.linalg.LinAlgError(f"a matrix of {a.shape[-2]} by {a.shape[-1]} is not square")
    if a.shape[-1] != b.shape[-2]:
        raise ValueError(f"a matrix of {a.shape[-1]} rows has a right side of {b.shape[-2]}")
    n, x = b.shape[-2], np.linalg.solve(as_real_matrix(a), np.concatenate((b.real, b.imag), -2))
    return stored(paired(x[..., :n, :], x[..., n:, :]))


@on_complex(np.linalg.inv)
def inv(a: Any) -> Any:
    a = stored(a)
    return solve(a, np.eye(a.shape[-1], dtype=a.dtype))


take_complex("scipy.linalg.inv", "scipy.linalg.block_diag", np.block, np.linalg.multi_dot)
take_complex(np.linalg.det, "scipy.linalg.det", np.linalg.matrix_power)


@on_complex("scipy.linalg.solve")
def scipy_solve(a: Any, b: Any) -> Any:
    return solve(a, b)


@on_complex("scipy.linalg.expm")
def expm(A: Any) -> Any:
    n, power = several(A).shape[-1], scipy_linalg.expm(as_real_matrix(A))
    return stored(paired(power[..., :n, :n], power[..., n:, :n]))
