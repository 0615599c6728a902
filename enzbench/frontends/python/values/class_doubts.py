"""`isinstance`, where compiled code holds values of several classes in one way."""

from typing import Any

import numpy as np

from enzbench.frontends.python.context import Context
from enzbench.frontends.python.types.shapes import FLOAT
from enzbench.frontends.python.values.model import Array, List, Number, Value, Whole


def require_one_answer(cx: Context, value: Value, classes: Any) -> None:
    for held, actual, hint in _doubts(cx, value):
        if issubclass(held, classes) != issubclass(actual, classes):
            message = (
                f"compiled code cannot tell whether this is of class {held.__name__} or {actual.__name__}"
            )
            raise cx.refusal(message, hint)


def _doubts(cx: Context, value: Value) -> list[tuple[type, type, str]]:
    """The class that the value is held as, one that it may have in Python, and how to settle it."""
    hidden = cx.unit.lessons.hidden_classes
    match value:
        case Number(_, dtype, True, const) if dtype == FLOAT:
            is_whole = not value.marks.isdisjoint(Whole) or (int in hidden and const is None)
            whole = [(float, int, "write it as a float everywhere, as with 0.0 for 0")]
            return whole * is_whole + [(float, np.float64, "test for `float`, which both are")] * (
                const is None
            )
        case Array(may_be_list=True):
            return [(np.ndarray, list, "convert the list first, with np.array(...)")]
        case Array(is_list=True, shape=(_,)) | List() if tuple in hidden:
            return [(list, tuple, "test for (list, tuple)")]
    return []
