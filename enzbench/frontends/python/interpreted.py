"""`ez.external`, and the interpreter's side of a call of one. `calls/externals.py` has the compiled side.

The two exchange rows of 8-byte words. A number is one word, or two if it is complex. An array that is
given is its address and its lengths. One that is answered is only its lengths, and is fetched later.
"""

import ctypes
import functools
import math
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from enzbench.diagnostics import SignatureError, Span, describe
from enzbench.frontends.python.types.nodes import children_of, node_of
from enzbench.frontends.signature import Array, Record, Scalar, Shape, Static

MAX_AXES = 32
CALL = -1  # As the first word. Otherwise that is the number of the array to fetch.
_MARK = "__enzbench_external__"


@dataclass(frozen=True)
class External:
    function: Callable[..., Any]
    ndim: int


def external(f: Callable[..., Any] | None = None, ndim: int = 0) -> Callable[..., Any]:
    """`f`, to be run by the interpreter when compiled code calls it.

    It returns a float, or a float64 array of `ndim` axes. Its rules (`partials`, `forward_rule` and
    `reverse_rule`) run in the interpreter too. An active call without one is a `NoDerivativeError`.
    """
    if not isinstance(ndim, int | np.integer) or not 0 <= ndim <= MAX_AXES:
        raise SignatureError(f"ndim is {ndim!r}", hint="give the number of axes of the result; a float has 0")
    if f is None:
        return functools.partial(external, ndim=ndim)
    if not callable(f):
        raise SignatureError(f"expected a function, but got {f!r}", hint="write ez.external(f, ndim=1)")

    @functools.wraps(f, updated=())
    def call(*args: Any, **keywords: Any) -> Any:
        return f(*args, **keywords)

    call.__name__ = getattr(f, "__name__", type(f).__name__)
    vars(call)[_MARK] = External(f, int(ndim))
    return call


def external_of(function: object) -> External | None:
    """A further decorator may have copied the mark, but what it has made is not the external function."""
    held = getattr(function, "__dict__", {})
    mark = held.get(_MARK)
    return mark if isinstance(mark, External) and mark.function is held.get("__wrapped__") else None


class _Pending(threading.local):
    arrays: list[np.ndarray[Any, Any]]


class Callback:
    """One place that calls one function. `given` has its arguments and keywords, and `wanted` its result."""

    def __init__(self, name: str, run: Callable[..., Any], given: Record, wanted: Shape, span: Span) -> None:
        self.name, self.run, self.given, self.wanted, self.span = name, run, given, wanted, span
        self._pending = _Pending()

    def __call__(self, given: int, answer: int) -> None:
        words = count(given, 8)
        if (number := _integer(next(words)).value) != CALL:
            array, self._pending.arrays[number] = self._pending.arrays[number], np.empty(0)
            ctypes.memmove(answer, array.ctypes.data, array.nbytes)
            return
        lent: list[tuple[np.ndarray[Any, Any], bytes]] = []
        args, keywords = _read(self.given, words, lent)
        try:
            result = self.run(*args, **keywords)
        except Exception as error:
            error.add_note(describe(f"`{self.name}` was called from compiled code", self.span))
            raise
        if any(array.tobytes() != contents for array, contents in lent):
            raise self._misfit(
                "has changed an array that it was given", "let it change a copy, and return that"
            )
        self._pending.arrays = []
        self._write(self.wanted, result, count(answer, 8))

    def _misfit(self, what: str, hint: str) -> SignatureError:
        return SignatureError(f"`{self.name}` {what}", self.span, hint)

    def _write(self, shape: Shape, value: Any, words: Iterator[int]) -> None:
        if isinstance(shape, Record):
            children = children_of(value) or {}
            if len(children) != len(shape.fields) or not (
                shape.kind in (tuple, list) or set(children) == set(shape.keys)
            ):
                raise self._misfit(f"returns {value!r}", f"it must have the entries {list(shape.keys)}")
            for key, field, item in zip(shape.keys, shape.fields, children.values(), strict=True):
                self._write(field, children.get(key, item), words)
        elif isinstance(shape, Scalar | Array):
            array = self._checked(value, shape.dtype, getattr(shape, "ndim", 0))
            for length in array.shape:
                _integer(next(words)).value = length
            if isinstance(shape, Array):
                self._pending.arrays.append(array)
                return
            for part in (array.real, array.imag)[: 1 + (shape.dtype.kind == "c")]:
                ctypes.c_double.from_address(next(words)).value = float(part)

    def _checked(self, value: Any, dtype: np.dtype[Any], ndim: int) -> np.ndarray[Any, Any]:
        try:
            array = np.asarray(value)
        except ValueError:  # Its rows differ in length.
            array = np.array(None)
        if not np.can_cast(array.dtype, dtype, "same_kind"):
            what = f"values of type {array.dtype}" if array.dtype.kind in "fc" else repr(value)
            raise self._misfit(f"returns {what}", "return a real number, or one array of them")
        if array.ndim != ndim:
            raise self._misfit(
                f"returns a value with {array.ndim} axes, where {ndim} are expected",
                f"write ez.external(f, ndim={array.ndim}); a derivative has the axes of its value",
            )
        return np.asarray(array, dtype, order="C")


def _integer(address: int) -> ctypes.c_int64:
    return ctypes.c_int64.from_address(address)


def _read(shape: Shape, words: Iterator[int], lent: list[tuple[np.ndarray[Any, Any], bytes]]) -> Any:
    """An array is a copy, which the function may keep. `lent` gets each, with what it holds now."""
    match shape:
        case Record(fields):
            return node_of(shape.kind, shape.keys, [_read(field, words, lent) for field in fields])
        case Array(dtype, ndim):
            address, *lengths = (_integer(next(words)).value for _ in range(1 + ndim))
            contents = ctypes.string_at(address, math.prod(lengths) * dtype.itemsize)
            lent.append((array := np.frombuffer(contents, dtype).reshape(lengths).copy(), contents))
            return array.tolist() if shape.is_list else array
        case Scalar(dtype, form):
            word = ctypes.c_double if dtype.kind in "fc" else ctypes.c_int64
            parts = [word.from_address(next(words)).value for _ in range(1 + (dtype.kind == "c"))]
            number = np.array(complex(*parts) if dtype.kind == "c" else parts[0]).astype(dtype)
            return number[()] if form == "numpy" else number.item()
    assert isinstance(shape, Static)
    return shape.value


def run_rule(kind: str, rule: Callable[..., Any], *args: Any) -> Any:
    """As in `rules.one_each`, it may leave out the tuple for one argument, and entries at the end."""
    found = rule(*args)
    if kind == "forward":
        return _zeros_for_none(args[1], found)
    like = args if kind == "partials" else args[0]
    is_bare = not isinstance(found, tuple | list) or (len(like) == 1 and len(found) > 1)
    items = (found,) if is_bare else tuple(found)
    left_out = (item for item in like[len(items) :] if children_of(item) is None)
    if not any(np.asarray(item).dtype.kind in "fc" for item in left_out):
        items += (None,) * (len(like) - len(items))
    return _zeros_for_none(like, items)


def _zeros_for_none(like: Any, found: Any) -> Any:
    """What a rule has returned for the tree `like`, with zeros in place of each None."""
    children, given = children_of(like), children_of(found)
    if children is None or (isinstance(like, list) and isinstance(found, np.ndarray)):
        return np.zeros(np.shape(like)) if found is None and np.asarray(like).dtype.kind in "biufc" else found
    if found is None:
        given = dict.fromkeys(children)
    if given is None or len(given) != len(children):
        return found  # It is refused when it is written.
    items = [given.get(key, item) for key, item in zip(children, given.values(), strict=True)]
    return node_of(type(like), children, map(_zeros_for_none, children.values(), items))
