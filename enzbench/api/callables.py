"""Whatever can be called, as a plain Python function that remembers what was compiled from it."""

from collections.abc import Callable
from functools import lru_cache
from types import FunctionType, MethodType
from typing import Any, TypeVar

from enzbench.frontends.python.reading import numba_objects

T = TypeVar("T")

_REMEMBERED = "__enzbench_function__"


class _Remembered:
    """Sits in a plain function's dictionary, so that its compiled code lives exactly as long as it does."""

    def __init__(self, owner: FunctionType, compiled: Any) -> None:
        self.owner, self.compiled = owner, compiled

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, ()


def compiled_from(f: Callable[..., Any], build: Callable[[FunctionType], T]) -> T:
    """`build(f)`, the same one each time."""
    plain: Any = f if isinstance(f, FunctionType) else _plain_function(_Same(f))
    known = vars(plain).get(_REMEMBERED)
    # `functools.wraps` copies the dictionary to another function.
    if not isinstance(known, _Remembered) or known.owner is not plain:
        known = vars(plain)[_REMEMBERED] = _Remembered(plain, build(plain))
    compiled: T = known.compiled
    return compiled


class _Same:
    """Equal for one callable, which need not be hashable. A bound method is a new object at each use."""

    def __init__(self, f: Callable[..., Any]) -> None:
        self.f = f
        self._key = (id(f.__self__), id(f.__func__)) if isinstance(f, MethodType) else id(f)

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and self._key == other._key


@lru_cache(maxsize=32)
def _plain_function(same: _Same) -> Callable[..., Any]:
    """A Python function that calls a method, a `functools.partial` or a built-in such as `math.sin`."""
    f = same.f
    if jitted := numba_objects.as_plain_function(f):
        return jitted

    def call(x: Any, *rest: Any) -> Any:
        return f(x, *rest)

    call.__name__, call.__doc__ = getattr(f, "__name__", type(f).__name__), f.__doc__
    return call
