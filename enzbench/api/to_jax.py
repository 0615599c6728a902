"""`ez.to_jax`. JAX is optional, so what needs it is in `jax_step.py`."""

import sys
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

from enzbench.api.function import as_function
from enzbench.diagnostics import EnzymeError, SignatureError


def to_jax(
    f: Callable[..., Any], result_like: Callable[..., Any] | None = None, **options: Any
) -> Callable[..., Any]:
    """`f` as a JAX function, for `jax.jit`, `jax.grad`, `jax.vjp` and `jax.vmap`. It runs on the CPU.

    While tracing, JAX must know the shape of each array that `f` returns, so `f` is tried on made-up
    numbers. `result_like` avoids that: it takes the same arguments, and returns something of those shapes.
    """
    function = as_function(f, options)
    if result_like is not None and not callable(result_like):
        raise SignatureError("`result_like` must be a function", hint="write result_like=lambda x: x, say")
    if find_spec("jax") is None:
        hint = f"run: {sys.executable} -m pip install jax"
        raise EnzymeError("ez.to_jax needs JAX, which is not installed", hint=hint)
    from enzbench.api.jax_step import as_step  # noqa: PLC0415

    return as_step(function, result_like)
