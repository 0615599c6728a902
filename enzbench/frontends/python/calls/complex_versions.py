"""Which implementation a call with complex arguments gets.

Code that was written for floats may run on complex numbers and be wrong, as `x * x` is in a norm. So a
function of NumPy or SciPy takes them only if the library says that it does.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from enzbench.frontends.python.calls.registry import complex_versions
from enzbench.frontends.python.context import Context
from enzbench.frontends.python.types import kinds
from enzbench.frontends.python.values.model import Array, Either, Known, Lazy, List, Number, Tuple, Value

_TYPES = (complex, np.complex64, np.complex128, "complex", "complex64", "complex128")


def chosen(cx: Context, usual: Any, name: str, arguments: Sequence[Value], *, is_numpy: bool) -> Any:
    if not any(map(_is_complex, arguments)):
        return usual
    if is_numpy and usual not in complex_versions():
        raise cx.refusal(
            f"`{name}` does not take complex numbers in compiled code",
            "apply it to their .real, their .imag or their abs(...)",
        )
    return complex_versions().get(usual, usual)


def _is_complex(value: Value) -> bool:
    """Whether it holds complex numbers, or asks for them as a dtype."""
    match value:
        case Number() | Array() | Lazy():
            return value.dtype.kind == "c"
        case Tuple(items):
            return any(map(_is_complex, items))
        case Either(_, usual, other):
            return _is_complex(usual) or _is_complex(other)
        case List() if value.cell.root.kind:
            return _is_complex(kinds.blank(value.cell.root.kind))
        case Known(np.dtype() as dtype):
            return dtype.kind == "c"
        case Known(type() | str() as known):
            return known in _TYPES
    return False
