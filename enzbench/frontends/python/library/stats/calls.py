"""From a call such as `stats.norm.logpdf(x, scale=2)` to a method of a family.

Each goes by way of a frozen distribution, which costs nothing at run time.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from inspect import Parameter, Signature
from typing import Any, NamedTuple, cast

from enzbench.frontends.python.calls import dispatch
from enzbench.frontends.python.calls.registry import Primitive, register
from enzbench.frontends.python.context import Context
from enzbench.frontends.python.library.stats.families import FAMILIES, Family
from enzbench.frontends.python.statements import variables
from enzbench.frontends.python.values import arrays
from enzbench.frontends.python.values.model import Known, Tuple, Value

METHODS = ("logpdf", "pdf", "logpmf", "pmf", "cdf", "logcdf", "sf", "logsf")
_WAY_OUT = "call it outside the function, or through ez.external"


class Distribution(NamedTuple):
    family: Family
    parameters: tuple[Any, ...]


def _frozen(cx: Context, name: str, args: Sequence[Value], keywords: Mapping[str, Value]) -> Tuple:
    if (family := FAMILIES.get(name)) is None:
        raise cx.refusal(
            f"the distribution `{name}` is not supported", f"write out its formula, or {_WAY_OUT}"
        )
    defaults = dict.fromkeys(family.shapes, Parameter.empty) | dict(family.defaults)
    wanted = Signature(
        [Parameter(k, Parameter.POSITIONAL_OR_KEYWORD, default=v) for k, v in defaults.items()]
    )
    given = dispatch.bind(cx, wanted, name, args, keywords)
    values = (given.get(key) or variables.from_python(cx, default) for key, default in defaults.items())
    parameters = Tuple(tuple(arrays.settled(cx, value) for value in values))
    return Tuple((Known(family), parameters), names=Distribution._fields, record=Distribution)


def _of_frozen(method: str, cx: Context, frozen: Tuple, /, *args: Value, **keywords: Value) -> Value:
    family, parameters = cast(Known, frozen.items[0]).value, cast(Tuple, frozen.items[1]).items
    if not (known := [each for each in METHODS if hasattr(family, each)]).count(method):
        raise cx.refusal(f"`{method}` is not among this distribution's {', '.join(known)}", _WAY_OUT)
    wanted = Signature([Parameter(family.variable, Parameter.POSITIONAL_OR_KEYWORD)])
    (point,) = dispatch.bind(cx, wanted, method, args, keywords).values()
    return cx.apply(getattr(family, method), point, *parameters)


def _of_scipys(owner: Any, method: str, cx: Context, /, *args: Value, **keywords: Value) -> Value:
    """`owner` is one of SciPy's own objects: a family, or a distribution that was frozen outside."""
    if type(owner).__name__.endswith("_frozen"):
        return _of_frozen(method, cx, _thawed(cx, owner), *args, **keywords)
    name = _name_of(owner)
    if method == "__call__":
        return _frozen(cx, name, args, keywords)
    if method not in METHODS:
        raise cx.refusal(f"`{method}` of a distribution is not supported", _WAY_OUT)
    point = {} if args else {key: keywords.pop(key) for key in ("x", "k") if key in keywords}
    return _of_frozen(method, cx, _frozen(cx, name, args[1:], keywords), *args[:1], **point)


def _name_of(family: Any) -> str:
    return type(family).__name__.removesuffix("_gen")


def _thawed(cx: Context, frozen: Any) -> Tuple:
    if hasattr(frozen, "dist"):
        name, args, keywords = _name_of(frozen.dist), frozen.args, frozen.kwds
    else:
        name, args = _name_of(frozen._dist), ()
        names = {"multivariate_normal": ("mean", "cov"), "dirichlet": ("alpha",)}.get(name, ())
        keywords = {key: getattr(frozen, key) for key in names}
    given = {key: variables.from_python(cx, value) for key, value in keywords.items()}
    return _frozen(cx, name, [variables.from_python(cx, value) for value in args], given)


register(_of_scipys, "method of a distribution")
for _method in METHODS:
    register(Primitive(partial(_of_frozen, _method)), f"{Distribution.__name__}.{_method}")
