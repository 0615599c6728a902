"""From Python 3.14, annotations are evaluated when first read, and may name what does not exist."""

import inspect
import sys
from collections.abc import Callable
from types import FunctionType
from typing import Any


def signature(function: Callable[..., Any], *, follow_wrapped: bool = True) -> inspect.Signature:
    """As `inspect.signature`, but an annotation that cannot be evaluated is left as its text."""
    try:
        return inspect.signature(function, follow_wrapped=follow_wrapped)
    except Exception:
        if sys.version_info >= (3, 14):
            from annotationlib import Format  # noqa: PLC0415

            return inspect.signature(function, follow_wrapped=follow_wrapped, annotation_format=Format.STRING)
        raise


def has_readable_annotations(function: FunctionType) -> bool:
    try:
        return function.__annotations__ is not None
    except Exception:
        return False


def without_annotations(function: FunctionType) -> FunctionType:
    """A copy. The front end reads annotations from the source, and so loses nothing."""
    twin = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    for name in ("name", "qualname", "module", "doc", "defaults", "kwdefaults", "dict"):
        setattr(twin, f"__{name}__", getattr(function, f"__{name}__"))
    return twin
