"""Reads a student's answer in whichever reasonable form it comes, and compares numbers."""

import re
from collections.abc import Callable, Iterable, Mapping
from numbers import Real
from types import CodeType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from enzbench.api.function import Function
from enzbench.course.verdict import Hint, Unanswered

Array = NDArray[np.float64]
Code = Callable[..., Any]

_TRANSFORMS = frozenset(
    {"grad", "value_and_grad", "jvp", "vjp", "jacobian", "hessian", "autodiff", "explain"}
)


def number(answer: object, what: str = "The answer") -> float:
    if not isinstance(answer, Real):
        raise Hint(f"{what} should be one number, not `{answer!r}`.")
    return float(answer)


def numbers(answer: Any, shape: tuple[int, ...], what: str = "The answer") -> Array:
    try:
        array = np.array(answer, dtype=float)
    except (TypeError, ValueError):
        raise Hint(f"{what} should be numbers in the shape {shape}, not `{answer!r}`.") from None
    if array.shape != shape:
        raise Hint(f"{what} should have the shape {shape}, but it has the shape {array.shape}.")
    return array


def table(answer: object, keys: Iterable[str]) -> dict[str, float]:
    if not isinstance(answer, Mapping) or set(answer) != set(keys):
        raise Hint(f"The answer should be a dictionary with the keys {quoted(keys)}.")
    return {key: number(value, f"The entry for `{key}`") for key, value in answer.items()}


def names(answer: object, known: Iterable[str]) -> set[str]:
    """Some of the `known` variables, from a collection of strings or from one string."""
    words = re.findall(r"\w+", answer) if isinstance(answer, str) else answer
    if not isinstance(words, set | frozenset | list | tuple) or not all(isinstance(w, str) for w in words):
        raise Hint('The answer should be a set of names in quotes, such as `{"a", "b"}`.')
    if unknown := set(words) - set(known):
        raise Hint(f"There is no variable called {quoted(unknown)}. Choose from {quoted(known)}.")
    return set(words)


def variables(f: Code) -> tuple[str, ...]:
    return _code_of(f).co_varnames


def _code_of(f: Code) -> CodeType:
    """Also of a function that was defined in a `%%enzyme` cell."""
    return _code_of(f.origin) if isinstance(f, Function) and callable(f.origin) else f.__code__


def result(answer: Code, *args: Any) -> Any:
    """Calls the student's function on copies of the arrays. One that returns nothing is still blank."""
    value = answer(*(arg.copy() if isinstance(arg, np.ndarray) else arg for arg in args))
    if value is None:
        raise Unanswered
    return value


def refuse_transforms(answer: Code, *, but: str = "") -> None:
    """For an exercise whose point is to do the engine's work."""
    if used := _TRANSFORMS.intersection(_code_of(answer).co_names) - {but}:
        raise Hint(f"That works, but this exercise is to be done without {quoted(used)}.")


def close(given: ArrayLike, expected: ArrayLike, tolerance: float = 1e-9) -> bool:
    return bool(np.allclose(given, expected, rtol=tolerance, atol=tolerance))


def differences(f: Callable[[Array], float], x: Array, step: float = 1e-5) -> Array:
    """The gradient by central differences."""
    return np.array([(f(x + e) - f(x - e)) / (2 * step) for e in step * np.eye(len(x))])


def quoted(words: Iterable[str]) -> str:
    return ", ".join(f"`{word}`" for word in sorted(words))
