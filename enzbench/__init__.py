"""A workbench for learning and debugging compiler-level automatic differentiation."""

from importlib import import_module
from typing import Any

from enzbench.diagnostics import (
    CompileError,
    EnzymeError,
    EnzymeWarning,
    NativeFault,
    NoDerivativeError,
    SignatureError,
)

# Where each name is defined. A layer is loaded when it is first used, so scripts never load IPython.
_HOMES = {
    "api.function": "Function",
    "api.sources": "compile jit",
    "api.gradients": "grad value_and_grad jvp vjp hvp",
    "api.jacobians": "jacobian hessian",
    "api.batch": "batch",
    "api.inplace": "autodiff Forward Reverse Const Active Duplicated DuplicatedNoNeed BatchDuplicated",
    "frontends.python": "partials forward_rule reverse_rule inactive stop_gradient",
    "backend.runtime": "memory_limit",
    "inspection.check": "check",
    "views.report": "explain Report",
    "views.timing": "timing Timing",
    "notebook.explorer": "explore",
    "notebook.magic": "load_ipython_extension",
}
_LAZY = {name: home for home, names in _HOMES.items() for name in names.split()}

__all__ = [
    "CompileError",
    "EnzymeError",
    "EnzymeWarning",
    "NativeFault",
    "NoDerivativeError",
    "SignatureError",
]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'enzbench' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"enzbench.{_LAZY[name]}"), name)
    return value
