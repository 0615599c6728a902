"""Functions of doubles as LLVM text without loops or tables, which rounds alike at every width.

Each reduces its argument to a short interval, sums a polynomial there, and carries the rounding error of the
leading terms along. All need a fused multiply-add.
"""

from collections.abc import Callable

from enzbench.backend.elementary import circular, exponential, logarithmic
from enzbench.backend.elementary.lanes import Code, Lanes, Partly, call, where

__all__ = ["FUNCTIONS", "Code", "Lanes", "Partly", "call", "where"]

FUNCTIONS: dict[str, Callable[..., Lanes | Partly]] = {
    "exp": exponential.exp,
    "exp2": exponential.exp2,
    "expm1": exponential.expm1,
    "pow": exponential.power,
    "sinh": exponential.sinh,
    "cosh": exponential.cosh,
    "tanh": exponential.tanh,
    "log": logarithmic.log,
    "log2": logarithmic.log2,
    "log10": logarithmic.log10,
    "log1p": logarithmic.log1p,
    "asinh": logarithmic.asinh,
    "acosh": logarithmic.acosh,
    "atanh": logarithmic.atanh,
    "sin": circular.sin,
    "cos": circular.cos,
    "tan": circular.tan,
    "asin": circular.asin,
    "acos": circular.acos,
    "atan": circular.atan,
    "atan2": circular.atan2,
    "hypot": circular.hypot,
}
