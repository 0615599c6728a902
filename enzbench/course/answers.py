"""Reads a student's answer in whichever reasonable form it comes, and compares numbers."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, MappingView, Sequence
from types import CodeType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from enzbench.api.function import Function
from enzbench.course.verdict import Hint, Unanswered

Array = NDArray[np.float64]
Code = Callable[..., Any]

APPROXIMATE = "That is close, but not exact. Apply the rules: finite differences will not do."


def number(answer: object, what: str = "The answer") -> float:
    array = _array(answer)
    if array is None or array.size != 1:
        raise Hint(f"{what} should be one number, not `{answer!r}`.")
    return float(array.item())


def numbers(answer: object, shape: tuple[int, ...], what: str = "The answer") -> Array:
    """Axes of length 1 make no difference: a column will do for a vector."""
    array = _array(answer)
    if array is None:
        raise Hint(f"{what} should be numbers in the shape {shape}, not `{answer!r}`.")
    if [n for n in array.shape if n != 1] != [n for n in shape if n != 1]:
        raise Hint(f"{what} should have the shape {shape}, but it has the shape {array.shape}.")
    return array.reshape(shape)


def rows(answer: object, columns: int, what: str = "The answer") -> Array:
    """A matrix with any number of rows."""
    array = _array(answer)
    if array is None:
        raise Hint(f"{what} should be numbers, not `{answer!r}`.")
    return numbers(array, (array.size // columns if array.ndim < 2 else len(array), columns), what)


def _array(answer: Any) -> Array | None:
    """None unless it holds real numbers, none of them a NaN."""
    if isinstance(answer, Iterator | MappingView):
        answer = list(answer)  # type: ignore[arg-type]
    elif hasattr(answer, "toarray"):  # A sparse matrix.
        answer = answer.toarray()
    elif isinstance(answer, np.ndarray | np.void) and answer.dtype.names:
        answer = answer.tolist()
    elif isinstance(answer, str):
        answer = re.findall(r"[^\s,;()\[\]]+", answer.replace("−", "-"))
    try:
        array = None if np.iscomplexobj(answer) else np.array(answer, dtype=float)
    except (TypeError, ValueError):
        return None
    return None if array is None or np.isnan(array).any() else array


def entries(answer: object, keys: Iterable[str]) -> Mapping[str, object]:
    if not isinstance(answer, Mapping) or set(answer) != set(keys):
        raise Hint(f"The answer should be a dictionary with the keys {quoted(keys)}.")
    return answer


def table(answer: object, keys: Iterable[str]) -> dict[str, float]:
    return {key: number(value, f"The entry for `{key}`") for key, value in entries(answer, keys).items()}


def names(answer: object, known: Iterable[str]) -> set[str]:
    """Some of the `known` variables, from a collection of strings or from one string."""
    texts = list(answer) if isinstance(answer, Iterable) and not isinstance(answer, str) else [answer]
    if not all(isinstance(text, str) for text in texts):
        raise Hint('The answer should be a set of names in quotes, such as `{"a", "b"}`.')
    words = set(re.findall(r"\w+", " ".join(texts))) - {"and"}  # type: ignore[arg-type]
    if unknown := words - set(known):
        raise Hint(f"There is no variable called {quoted(unknown)}. Choose from {quoted(known)}.")
    return words


def plain(f: Code) -> Code:
    """The Python function behind one that `ez.jit` or a `%%enzyme` cell has compiled."""
    return plain(f.origin) if isinstance(f, Function) and callable(f.origin) else f


def variables(f: Code) -> tuple[str, ...]:
    return plain(f).__code__.co_varnames


def result(answer: Code, *args: Any) -> Any:
    """Calls the student's function on copies of the arrays. One that returns nothing is still blank."""
    if not callable(answer):
        raise Hint(f"The answer should be a function, not `{answer!r}`. Has its name been used again?")
    value = answer(*(arg.copy() if isinstance(arg, np.ndarray) else arg for arg in args))
    if value is None:
        raise Unanswered
    return list(value) if isinstance(value, Iterator) else value


def points(edges: Sequence[Sequence[float]], low: float, high: float, count: int = 30) -> list[Any]:
    """The tuples `edges`, and then random ones between `low` and `high`, the same in every run."""
    scattered = np.random.default_rng(0).uniform(low, high, (count, len(edges[0]))).round(3)
    return [*map(tuple, edges), *map(tuple, scattered.tolist())]


def vectors(*lengths: int) -> list[Array]:
    """Random arrays of these lengths, with both signs and without symmetries, the same in every run."""
    random = np.random.default_rng(0)
    return [random.uniform(-1.5, 2.0, length).round(3) for length in lengths]


def thresholds(answer: Code) -> list[float]:
    """The numbers in the student's code and their neighbours, where it may switch to another formula."""
    code: CodeType | None = getattr(plain(answer), "__code__", None)
    found = [abs(float(each)) for each in (code.co_consts if code else ()) if type(each) in (int, float)]
    return [sign * each * near for each in found for sign in (1, -1) for near in (1, 1 - 1e-9, 1 + 1e-9)]


def close(given: ArrayLike, expected: ArrayLike, tolerance: float = 1e-9) -> bool:
    return bool(np.allclose(given, expected, rtol=tolerance, atol=tolerance))


def differences(f: Callable[[Array], float], x: Array, step: float = 1e-5) -> Array:
    """The gradient by central differences."""
    return np.array([(f(x + e) - f(x - e)) / (2 * step) for e in step * np.eye(len(x))])


def quoted(words: Iterable[str]) -> str:
    return ", ".join(f"`{word}`" for word in sorted(words))
