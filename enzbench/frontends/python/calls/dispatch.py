"""What a call means, for everything that can be called."""

import ast
import dataclasses
import functools
import sysconfig
from collections.abc import Mapping, Sequence
from inspect import Parameter, Signature
from types import FunctionType, MethodType
from typing import Any, cast

import numpy as np

from enzbench.diagnostics import CompileError
from enzbench.frontends.python.calls import (
    closures,
    complex_versions,
    construction,
    externals,
    foreign,
    functions,
    numba_functions,
    rules,
)
from enzbench.frontends.python.calls.protocol import TRANSFORMS, Described, Transformed
from enzbench.frontends.python.calls.registry import Elementwise, Primitive, implementation_of
from enzbench.frontends.python.context import Context
from enzbench.frontends.python.custom import stop_gradient
from enzbench.frontends.python.interpreted import external_of
from enzbench.frontends.python.reading import numba_objects
from enzbench.frontends.python.reading.source import code_of, defaults_of
from enzbench.frontends.python.statements import assignment, temporaries, variables
from enzbench.frontends.python.types.shapes import is_generator
from enzbench.frontends.python.values import arrays, attributes, boxes, classes, fields, objects, operators
from enzbench.frontends.python.values.model import (
    NONE,
    Array,
    Closure,
    Known,
    Number,
    Partial,
    Tuple,
    Value,
    in_words,
)

Keywords = Mapping[str, Value]
_INSTALLED = sysconfig.get_path("stdlib"), sysconfig.get_path("purelib")
_NOT_PYTHON = ("numpy", "scipy", "jax", "torch", "numba")  # Their Python only wraps something else.
_INTERPRET = "write it with the functions that are supported, or let Python run it: ez.external({})"
_TAKE_NUMBERS = (abs, divmod, max, min, print, round, stop_gradient)
_WRITERS = ("at", "copyto", "fill", "fill_diagonal", "shuffle")
# A generator's methods for the older functions of other names.
_DRAWS = {"randn": "standard_normal", "randint": "integers", "randrange": "integers", "gauss": "normal"}
_DRAWS |= dict.fromkeys(("rand", "random_sample", "seed", "RandomState"), "random")


def call(cx: Context, function: Value, args: Sequence[Value], keywords: Keywords) -> Value:
    match function := cx.definite(function):
        case Closure() as closure:
            return _call_closure(cx, closure, args, keywords, closure.code.name)
        case Partial((first, *rest), names):
            count = len(rest) - len(names)
            return call(
                cx, first, [*rest[:count], *args], {**dict(zip(names, rest[count:], strict=True)), **keywords}
            )
        case Known(known):
            return _call_known(cx, known, args, keywords)
        case _ if classes.has_special(function, "__call__"):
            method = variables.class_attribute(cx, classes.class_of(function), "__call__")
            return _call_known(cx, method, [function, *args], keywords)
    raise cx.refusal(
        f"{in_words(function)} cannot be called", "for a product, write *; for an item, use [...]"
    )


def _call_known(cx: Context, function: Any, args: Sequence[Value], keywords: Keywords) -> Value:
    function = numba_objects.equivalent(function)
    name = function if isinstance(function, str) else getattr(function, "__name__", type(function).__name__)
    if isinstance(function, FunctionType) and function in TRANSFORMS:
        function = f"ez.{TRANSFORMS[function]}"
    if (found := implementation_of(function)) is not None:
        return _call_from_user(cx, function, found, name, args, keywords)
    if isinstance(function, str):
        raise cx.refusal("a string cannot be used in this way", "build text for print with an f-string")
    if isinstance(function, Described):
        return _call_known(cx, function.description, args, keywords)
    if isinstance(function, Transformed):
        return call(cx, _transformed(cx, function), args, keywords)
    if hasattr(function, "default_shapes"):
        if function.python:
            return _call_known(cx, function.python, args, keywords)
        return rules.call(
            cx, function, args, lambda inner, values: foreign.call(inner, function, values, keywords)
        )
    if marked := external_of(function):
        return externals.call(cx, function, marked, args, keywords)
    if isinstance(function, FunctionType):
        function = vars(function).get(numba_objects.STANDS_FOR, function)
    return numba_functions.call(cx, function, args, keywords) or _call_object(
        cx, function, name, args, keywords
    )


def _transformed(cx: Context, made: Transformed) -> Value:
    if made.kind == "call":
        return Known(made.inner)
    settings = {"batch": ["in_axes"], "jacobian": ["argnums", "mode"]}.get(made.kind, ["argnums"])
    settings += ["has_aux"] * made.has_aux
    keywords = {name: variables.from_python(cx, getattr(made, name)) for name in settings}
    keywords |= {name: Known(value) for name, value in made.choices}
    return call(cx, Known(f"ez.{made.kind}"), [Known(made.inner)], keywords)


def _call_object(cx: Context, function: Any, name: str, args: Sequence[Value], keywords: Keywords) -> Value:
    package = str(getattr(function, "__module__", None)).partition(".")[0]
    if classes.is_generated(function) and name == "__init__":
        return construction.initialise(cx, function, args, keywords)
    if isinstance(function, FunctionType) and package not in (*_NOT_PYTHON, "random", "time"):
        closure = closure_of(cx, function)
        if closure.code.file.is_library:
            return _call_closure(cx, closure, args, keywords, name)
        bound = _bind_closure(cx, closure, args, keywords, name)
        if closure.code.file.path.startswith(_INSTALLED):
            try:
                return _enter(cx, closure, bound)
            except CompileError as error:
                raise cx.refusal(
                    f"`{name}` cannot be compiled: {error.message}", _INTERPRET.format(name)
                ) from None
        return rules.call(
            cx,
            function,
            list(bound.values()),
            lambda inner, values: _enter(inner, closure, dict(zip(bound, values, strict=True))),
        )
    if isinstance(function, MethodType) and package not in ("numpy", "scipy", "random"):
        return _call_known(cx, function.__func__, [Known(function.__self__), *args], keywords)
    if isinstance(function, functools.partial):
        given = {key: variables.from_python(cx, value) for key, value in function.keywords.items()}
        first = [variables.from_python(cx, value) for value in function.args]
        return _call_known(cx, function.func, [*first, *args], {**given, **keywords})
    if hasattr(function, "cache_info"):
        return _call_known(cx, function.__wrapped__, args, keywords)
    if isinstance(function, np.vectorize):
        return _call_library(cx, Elementwise(function.pyfunc), name, args, keywords)
    is_instance = not isinstance(function, type) and type(function).__module__.partition(".")[0] != "numba"
    if is_instance and isinstance(type(function).__call__, FunctionType) and package not in _NOT_PYTHON:
        method = variables.class_attribute(cx, variables.class_of(cx, function), "__call__")
        return _call_known(cx, method, [Known(function), *args], keywords)
    owner = getattr(function, "__self__", None)
    if is_generator(owner):
        return call(cx, attributes.attribute(cx, variables.from_python(cx, owner), name), args, keywords)
    if "random" in f"{getattr(function, '__module__', '')}{type(owner).__module__}":
        raise cx.refusal(
            f"`{name}` cannot be compiled: random numbers come only from a generator on PCG64",
            f"make one with rng = np.random.default_rng(seed), and call rng.{_DRAWS.get(name, name)}(...)",
        )
    if isinstance(function, type):
        return construction.construct(cx, function, args, keywords)
    raise cx.refusal(f"`{name}` is not supported", _INTERPRET.format(name))


def closure_of(cx: Context, function: FunctionType) -> Closure:
    try:
        code = code_of(function)
    except CompileError as error:
        raise cx.refusal(error.message, error.hint) from None
    if not code.file.is_library:
        variables.rely_on_function(cx, function)
    defaults = defaults_of(function).values()
    return Closure(tuple(variables.from_python(cx, default) for default in defaults), code, function)


def bind(
    cx: Context, wanted: Signature, name: str, args: Sequence[Any], keywords: Keywords
) -> dict[str, Any]:
    try:
        return wanted.bind(*args, **keywords).arguments
    except TypeError as error:
        names = ", ".join(key for key in wanted.parameters if key != "cx")
        raise cx.refusal(
            f"the call of `{name}` does not fit: {error}", f"in compiled code it takes ({names})"
        ) from None


def _bind_closure(
    cx: Context, closure: Closure, args: Sequence[Value], keywords: Keywords, name: str
) -> dict[str, Value]:
    wanted, defaults = closure.code.signature, closures.opened(closure)[0]
    given, bound = bind(cx, wanted, name, args, keywords), dict[str, Value]()
    for key, parameter in wanted.parameters.items():
        if parameter.kind == Parameter.VAR_POSITIONAL:
            bound[key] = Tuple(tuple(arrays.settled(cx, item) for item in given.get(key, ())))
        elif parameter.kind == Parameter.VAR_KEYWORD:
            extra = given.get(key, {})
            entries = Tuple(tuple(arrays.settled(cx, item) for item in extra.values()), dict, tuple(extra))
            bound[key] = entries if closure.code.file.is_library else objects.new(cx, dict, extra)
        else:
            bound[key] = given[key] if key in given else defaults[parameter.default]
    return bound


def _call_closure(
    cx: Context, closure: Closure, args: Sequence[Value], keywords: Keywords, name: str
) -> Value:
    return _enter(cx, closure, _bind_closure(cx, closure, args, keywords, name))


def _enter(cx: Context, closure: Closure, arguments: dict[str, Value]) -> Value:
    code = closure.code
    if (
        code.file.is_library
        or isinstance(code.node, ast.Lambda)
        or temporaries.is_formula(cx, code, arguments.values())
    ):
        return functions.run(cx, closure, arguments)
    return functions.call(cx, closure, {name: arrays.settled(cx, value) for name, value in arguments.items()})


def _call_from_user(
    cx: Context, function: Any, found: Any, name: str, args: Sequence[Value], keywords: Keywords
) -> Value:
    """The library takes a 0-d array as a number, and NumPy makes a new array of a list."""
    package = name.partition(".")[0] if function is name else str(getattr(function, "__module__", ""))
    is_numpy = isinstance(function, np.ufunc) or package.startswith(("numpy", "scipy", "ndarray"))
    short_name = name.rpartition(".")[2]
    if function is abs and args and (own := classes.special(cx, args[0], "__abs__")):
        return own
    args = [objects.as_list(cx, value) for value in args] if is_numpy else args
    found = complex_versions.chosen(cx, found, short_name, [*args, *keywords.values()], is_numpy=is_numpy)
    if short_name in _WRITERS or not (is_numpy or function in _TAKE_NUMBERS):
        return _call_library(cx, found, name, args, keywords)

    def plain(value: Value) -> Value:
        if isinstance(value := objects.as_list(cx, value), Tuple):
            return dataclasses.replace(value, items=tuple(map(plain, value.items)))
        if isinstance(value, Array) and value.is_list and is_numpy and not cx.in_library:
            return arrays.mapped(cx, lambda n: n, [arrays.as_array(value)])
        return boxes.unboxed(cx, value)

    given = {key: value if key == "out" else plain(value) for key, value in keywords.items()}
    result = _call_library(cx, found, name, list(map(plain, args)), given)
    if isinstance(result, Number) and is_numpy and not cx.in_library:
        return boxes.made_by(cx, short_name, args, result)
    return result


def _call_library(cx: Context, found: Any, name: str, args: Sequence[Value], keywords: Keywords) -> Value:
    if isinstance(found, Elementwise) and "where" in keywords:
        target = cx.definite(keywords.get("out", NONE))
        if not isinstance(target, Array):
            raise cx.refusal("`where` would leave the other elements undefined", "give an array as `out` too")
        others = {k: v for k, v in keywords.items() if k not in ("out", "where")}
        result = cx.apply("ndarray.astype", _call_library(cx, found, name, args, others), Known(target.dtype))
        assignment.fill(
            cx, target, operators.operand(cx, cx.apply(np.where, keywords["where"], result, target))
        )
        return target
    if "out" in keywords:
        target = arrays.settled(cx, cx.definite(keywords["out"]))
        boxes.require_memory(cx, target)
        result = _call_library(cx, found, name, args, {k: v for k, v in keywords.items() if k != "out"})
        if isinstance(target, Array):
            assignment.fill(cx, target, operators.operand(cx, result))
        elif target != NONE:
            raise cx.refusal("`out` must be an array", "leave it out")
        return result if target == NONE else target
    if isinstance(found, Primitive):
        bind(cx, found.signature, name, [cx, *args], keywords)
        return cast(Value, found.lower(cx, *args, **keywords) or NONE)
    if isinstance(found, Elementwise):

        def scalar(*numbers: Number) -> Number:
            before = dict(cx.frame.variables)
            result = operators.number(cx, _call_known(cx, found.scalar, numbers, keywords))
            if any(field in before for field in fields.changed(cx.frame.variables, before)):
                raise cx.refusal(
                    f"`{name}` is applied to each element, and changes an object", "write a loop"
                )
            return result

        result = arrays.mapped(cx, scalar, [operators.operand(cx, value) for value in args])
        return Number(result.ref, result.dtype, False, result.const) if isinstance(result, Number) else result
    return _call_closure(cx, closure_of(cx, found), args, keywords, name)
