"""A workbench for learning and debugging compiler-level automatic differentiation."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from enzbench.api.batch import batch
from enzbench.api.function import Function
from enzbench.api.gradients import grad, jvp, value_and_grad, vjp
from enzbench.api.inplace import (
    Active,
    BatchDuplicated,
    Const,
    Duplicated,
    DuplicatedNoNeed,
    Forward,
    Reverse,
    autodiff,
)
from enzbench.api.jacobians import hessian, hvp, jacobian
from enzbench.api.sources import compile, jit
from enzbench.api.to_jax import to_jax
from enzbench.backend.bridge import memory_limit
from enzbench.diagnostics import (
    CompileError,
    EnzymeError,
    EnzymeWarning,
    NativeFault,
    NoDerivativeError,
    SignatureError,
)
from enzbench.frontends.python import (
    external,
    forward_rule,
    inactive,
    partials,
    prange,
    reverse_rule,
    stop_gradient,
)

if not getattr(sys, "_is_gil_enabled", lambda: True)():
    raise ImportError(
        "enzbench does not run on free-threaded Python with the GIL off: its native entry code reads your "
        "objects without locking them. Set PYTHON_GIL=1, or use the usual build; compiled loops release "
        "the GIL, so they run in parallel either way."
    )

if TYPE_CHECKING:
    from enzbench.api.export import export
    from enzbench.inspection.check.verdict import check
    from enzbench.notebook.explorer import explore
    from enzbench.notebook.magic import load_ipython_extension
    from enzbench.views.report import Report, explain
    from enzbench.views.rounding import rounding
    from enzbench.views.timing import Timing, timing

# These load when they are first used, so that a script pays for neither IPython nor Matplotlib.
_LAZY = {
    "check": "inspection.check.verdict",
    "export": "api.export",
    "explain": "views.report",
    "Report": "views.report",
    "rounding": "views.rounding",
    "timing": "views.timing",
    "Timing": "views.timing",
    "explore": "notebook.explorer",
    "load_ipython_extension": "notebook.magic",
}

__all__ = [
    "Active",
    "BatchDuplicated",
    "CompileError",
    "Const",
    "Duplicated",
    "DuplicatedNoNeed",
    "EnzymeError",
    "EnzymeWarning",
    "Forward",
    "Function",
    "NativeFault",
    "NoDerivativeError",
    "Report",
    "Reverse",
    "SignatureError",
    "Timing",
    "autodiff",
    "batch",
    "check",
    "compile",
    "explain",
    "explore",
    "export",
    "external",
    "forward_rule",
    "grad",
    "hessian",
    "hvp",
    "inactive",
    "jacobian",
    "jit",
    "jvp",
    "load_ipython_extension",
    "memory_limit",
    "partials",
    "prange",
    "reverse_rule",
    "rounding",
    "stop_gradient",
    "timing",
    "to_jax",
    "value_and_grad",
    "vjp",
]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'enzbench' has no attribute {name!r}")
    return getattr(import_module(f"enzbench.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return __all__
