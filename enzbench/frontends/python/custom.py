"""The user's own derivatives, and ways to stop a derivative.

Rules live in the dictionary of the function that they describe. A program captures them like any
global, so a new rule takes effect at the next call, and they are pickled with the function.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from types import FunctionType
from typing import Any, TypeVar

from enzbench.diagnostics import SignatureError
from enzbench.frontends.python.calls.protocol import Described, Transformed
from enzbench.frontends.python.reading import numba_objects

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])

RULES = "__enzbench_rules__"
_SERVES = "__enzbench_rule_for__"
_OWNER = "__enzbench_rules_of__"


@dataclass(frozen=True)
class Rules:
    partials: Callable[..., Any] | None = None
    forward: Callable[..., Any] | None = None
    reverse: Callable[..., Any] | None = None
    inactive: bool = False


NO_RULES = Rules()


def rule_holder(target: object) -> dict[str, Any]:
    """The dictionary with the rules of a plain function or of a `Definition`."""
    holder = vars(getattr(target, "python", None) or target)
    if RULES not in holder or _is_inherited(holder):
        holder[RULES] = _recalled(getattr(target, "python", None) or target)
        holder.pop(_OWNER, None)
    return holder


def _recalled(function: object) -> Rules:
    """IPython's autoreload empties the dictionary of an edited function, but leaves its rules defined."""
    defined = [
        (kind, rule)
        for rule in list(getattr(function, "__globals__", {}).values())
        if type(rule) is FunctionType
        for kind, target in vars(rule).get(_SERVES, ())
        if target is function
    ]
    return Rules(**dict[str, Any](defined)) if defined else NO_RULES


def _is_inherited(holder: dict[str, Any]) -> bool:
    """`functools.wraps` copies a function's dictionary to a wrapper, which may compute something else."""
    owner, inner = holder.get(_OWNER), holder.get("__wrapped__")
    while inner is not None and inner is not owner:
        inner = getattr(inner, "__wrapped__", None)
    return inner is not None


def _register(function: object, **rule: Any) -> None:
    function = numba_objects.python_function(function) or function
    target = function.description if isinstance(function, Described) else function
    if isinstance(target, Transformed) or not isinstance(function, Described | FunctionType):
        raise SignatureError(
            f"{function!r} cannot be given a rule", hint="wrap it in a function of your own, with `def`"
        )
    holder = rule_holder(target)
    holder[RULES] = replace(holder[RULES], **rule)
    holder[_OWNER] = getattr(target, "python", None) or target


def _decorator(function: object, kind: str) -> Callable[[F], F]:
    def register(rule: F) -> F:
        _register(function, **{kind: rule})
        if isinstance(rule, FunctionType) and isinstance(function, FunctionType):
            vars(rule).setdefault(_SERVES, []).append((kind, function))
        return rule

    return register


def partials(f: Callable[..., Any]) -> Callable[[F], F]:
    """Registers the partial derivatives of the scalar function `f`, for every mode.

    The rule takes the arguments of `f` and returns one partial derivative for each of them.
    """
    return _decorator(f, "partials")


def forward_rule(f: Callable[..., Any]) -> Callable[[F], F]:
    """Registers `rule(args, result, tangents)`, which returns the tangent of the result of `f`.

    `args` and `tangents` are tuples with an entry for each argument of `f`.
    """
    return _decorator(f, "forward")


def reverse_rule(f: Callable[..., Any]) -> Callable[[F], F]:
    """Registers `rule(args, result, cotangent)`, which returns a cotangent for each argument of `f`.

    `None` stands for a cotangent that is zero.
    """
    return _decorator(f, "reverse")


def inactive(f: F) -> F:
    """Marks `f` as having no derivative, wherever it is called, and returns it."""
    _register(f, inactive=True)
    return f


def stop_gradient(x: T) -> T:
    """The value of `x` (a number, an array or a tuple of them), through which no derivative flows."""
    return x
