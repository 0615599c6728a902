"""`ez.grad` and the other transforms, for when compiled code calls them or they are applied to each other."""

from contextlib import suppress
from typing import Any

import numpy as np

from enzbench.diagnostics import SignatureError
from enzbench.frontends.python.calls import nesting
from enzbench.frontends.python.calls.protocol import Described, Transformed
from enzbench.frontends.python.calls.registry import implements, primitive
from enzbench.frontends.python.context import Context, PathEnded
from enzbench.frontends.python.custom import NO_RULES, Rules
from enzbench.frontends.python.library.complex_jacobians import complex_block
from enzbench.frontends.python.library.complex_parts import paired
from enzbench.frontends.python.library.generators import rewinder
from enzbench.frontends.python.library.primitives import (
    allocate,
    cast_to,
    fixed,
    float_type,
    operand,
    refuse,
    stored,
)
from enzbench.frontends.python.library.tree_functions import (
    as_given,
    as_objects,
    completed,
    differentiable,
    holds_floats,
    shaped_like,
    snapshot,
    tree_leaves,
    tree_like,
    tree_map,
)
from enzbench.frontends.python.reading.annotations import signature
from enzbench.frontends.python.reading.source import Code
from enzbench.frontends.python.values import operators
from enzbench.frontends.python.values.model import (
    Closure,
    Known,
    Partial,
    Tuple,
    Value,
    constant,
)
from enzbench.ir.options import Choices, Options

_MODES = {"forward", "reverse"}


def _captured(f: Closure, name: str) -> Any:
    return f.items[f.captured.index(name) - len(f.captured)]


def _innermost(f: Value) -> Any:
    """The function that the user wrote, inside whatever wraps it."""
    if isinstance(f, Partial):
        return _innermost(f.items[0])
    if isinstance(f, Closure) and "f" in f.captured and f.code.file.is_library:
        return _innermost(_captured(f, "f"))
    found: Any = f.code if isinstance(f, Closure) else getattr(f, "value", None)
    found = getattr(found, "description", found)
    while hasattr(found, "inner"):
        found = found.inner
    return found


def _name(f: Value) -> str:
    found = _innermost(f)
    return f"{str(getattr(found, 'name', None) or getattr(found, '__name__', 'f')).strip('<>')}.inner"


def _own_choices(f: Value) -> Choices:
    match f:
        case Known(Described() | Transformed() as made):
            return made.choices
        case Closure() if "chosen" in f.captured and f.code.file.is_library:
            return tuple(_captured(f, "chosen").value)
    return ()


@primitive()
def choices_for(cx: Context, f: Value, options: Tuple) -> Known:
    """The options of a transform of `f`: those given to it, over those given to `f`."""
    values = (operators.fixed(cx, item, "an option") for item in options.items)
    try:
        return Known(Options().updated((*_own_choices(f), *zip(options.names, values, strict=True))).choices)
    except SignatureError as error:
        raise cx.refusal(error.message, error.hint) from None


@primitive()
def require_no_derivative_options(cx: Context, chosen: Known) -> None:
    nesting.options_inside(cx, chosen.value)
    for name, value in chosen.value:
        if name not in ("opt", "fastmath", "checks") and value != getattr(cx.unit.options, name):
            raise cx.refusal(f"ez.jit cannot take `{name}` in compiled code", "give it to the transform")


@primitive()
def position_of(cx: Context, f: Value, argnum: Value, count: Any) -> Value:
    wanted = operators.fixed(cx, argnum, "`argnums`")
    if isinstance(wanted, str):
        found = _innermost(f)
        found = getattr(found, "python", found)
        names = list((found.signature if isinstance(found, Code) else signature(found)).parameters)
        wanted = names.index(wanted) if wanted in names else count.const
    if not -count.const <= wanted < count.const:
        raise cx.refusal("`argnums` names an argument that is not given", "pass it by position")
    return constant(wanted % count.const)


@primitive()
def served_mode(cx: Context, usual: Known) -> Value:
    """The usual mode, unless only the other is served by every rule that has been met."""
    found = (getattr(capture.shape, "value", None) for capture in cx.unit.lessons.captures.values())
    given = [rules for rules in found if isinstance(rules, Rules) and rules != NO_RULES]
    by_mode = [rules for rules in given if not (rules.partials or rules.inactive)]
    missing = {mode for rules in by_mode for mode in _MODES if not getattr(rules, mode)}
    return Known((_MODES - missing).pop()) if len(missing) == 1 else usual


@primitive()
def meet_rules(cx: Context, f: Value, *args: Value) -> None:
    """Compiles a call and takes it back, for the sake of `served_mode`."""
    rewind = cx.mark()
    with suppress(PathEnded):
        cx.call(f, args)
    rewind()


@primitive()
def value_of(cx: Context, f: Value, chosen: Known, function: Closure, inputs: Value) -> Value:
    return nesting.value_of(cx, function, inputs, _name(f), chosen.value)


@primitive()
def streams_of(cx: Context, f: Value, chosen: Known, function: Closure, inputs: Value) -> Value:
    """A transform that runs its function several times rewinds these at the start of each run."""
    return nesting.streams_of(cx, function, inputs, _name(f), chosen.value)


@primitive()
def pull(cx: Context, f: Value, chosen: Known, function: Closure, inputs: Value) -> Value:
    return nesting.gradient(cx, function, inputs, _name(f), chosen.value)


@primitive()
def push(cx: Context, f: Value, chosen: Known, function: Closure, inputs: Value, tangents: Value) -> Value:
    return nesting.tangent(cx, function, inputs, tangents, _name(f), chosen.value)


@implements("derivative for")
def derivative_for(leaf: Any, given: Any) -> Any:
    if np.ndim(given) != leaf.ndim:
        refuse("this derivative differs from its value in the number of axes", "give it the value's shape")
    given = operand(given)
    if given.dtype.kind == "c" and leaf.dtype.kind != "c":
        refuse("a complex derivative is given for a real value", "give its .real")
    for m, n in zip(given.shape, leaf.shape, strict=True):
        if m != n:
            raise ValueError(f"a derivative of length {m} is given for a value of length {n}")
    return stored(cast_to(given, leaf.dtype))


def _floats(tree: Any) -> Any:
    return tree_map(lambda leaf: cast_to(leaf, float_type(leaf)), tree)


def _positions(f: Any, argnums: Any, args: Any) -> Any:
    return tuple(
        position_of(f, k, len(args)) for k in (argnums if isinstance(argnums, tuple) else (argnums,))
    )


def _by(f: Any, positions: Any, args: Any, keywords: Any) -> Any:
    """`f` as a function of the arguments at these positions, and their values."""

    def of_chosen(inputs: Any) -> Any:
        given = tuple(
            completed(arg, inputs[positions.index(k)]) if k in positions else arg
            for k, arg in enumerate(args)
        )
        return f(*given, **keywords)

    chosen = tuple(differentiable(args[k]) for k in positions)
    return of_chosen, tree_map(as_given, chosen, _floats(chosen))


def _one_float(value: Any) -> Any:
    if isinstance(value, (complex, np.complexfloating)):
        refuse("a gradient needs a function that returns a real number", "return its .real or its abs(...)")
    if not isinstance(value, (int, float, np.generic)):
        refuse("a gradient needs a function that returns one number", "use ez.jacobian, or sum the result")
    return cast_to(value, float_type(value))


@implements("ez.jit")
def jit(f: Any, **options: Any) -> Any:
    require_no_derivative_options(choices_for(None, options))
    return f


def _with_aux(result: Any) -> Any:
    if not (isinstance(result, tuple) and len(result) == 2):
        refuse("with has_aux=True, the function must return a tuple of two", "write `return value, aux`")
    return _one_float(result[0]), result[1]


def _value_and_grad(f: Any, chosen: Any, argnums: Any, has_aux: Any, args: Any, keywords: Any) -> Any:
    function, inputs = _by(f, _positions(f, argnums, args), args, keywords)
    checked = _with_aux if fixed(has_aux, "`has_aux`") else _one_float
    value, gradient = pull(f, chosen, lambda given: checked(function(given)), inputs)
    return as_objects((value, gradient if isinstance(argnums, tuple) else gradient[0]))


@implements("ez.value_and_grad")
def value_and_grad(f: Any, argnums: Any = 0, has_aux: Any = False, **options: Any) -> Any:
    chosen = choices_for(f, options)
    return lambda *args, **keywords: _value_and_grad(f, chosen, argnums, has_aux, args, keywords)


@implements("ez.grad")
def grad(f: Any, argnums: Any = 0, has_aux: Any = False, **options: Any) -> Any:
    chosen = choices_for(f, options)

    def gradient(*args: Any, **keywords: Any) -> Any:
        value, found = _value_and_grad(f, chosen, argnums, has_aux, args, keywords)
        return (found, value[1]) if has_aux else found

    return gradient


@implements("ez.jvp")
def jvp(f: Any, primals: Any, tangents: Any, width: Any = None, **options: Any) -> Any:
    if not isinstance(primals, (tuple, list)) or len(primals) != len(tangents):
        refuse("ez.jvp takes a tuple of arguments and one of tangents", "write ez.jvp(f, (x,), (dx,))")
    chosen = choices_for(f, options)
    positions = tuple(k for k, given in enumerate(tangents) if given is not None)
    function, inputs = _by(f, positions, tuple(primals), {})

    rewind = rewinder(() if width is None else streams_of(f, chosen, function, inputs))

    def along(*directions: Any) -> Any:
        rewind()
        return push(
            f, chosen, lambda given: _floats(function(given)), inputs, shaped_like(inputs, directions)
        )

    directions = tuple(tangents[k] for k in positions)
    if width is None:
        return as_objects(along(*directions))
    value = as_objects(_floats(value_of(f, chosen, function, inputs)))
    return value, batch(lambda *lane: along(*lane)[1])(*directions)


@implements("ez.vjp")
def vjp(f: Any, *primals: Any, **options: Any) -> Any:
    chosen = choices_for(f, options)
    positions = tuple(k for k, primal in enumerate(primals) if holds_floats(primal))
    function, inputs = snapshot(_by(f, positions, primals, {}))
    streams = streams_of(f, chosen, function, inputs)
    rewind = rewinder(streams)

    def pullback(cotangent: Any) -> Any:
        resume = rewinder(streams)
        rewind()
        found = pull(f, chosen, lambda given: _weighted(_floats(function(given)), cotangent), inputs)[1]
        resume()
        return as_objects(
            tuple(found[positions.index(k)] if k in positions else None for k, _ in enumerate(primals))
        )

    return as_objects(value_of(f, chosen, function, inputs)), pullback


def _weighted(result: Any, weights: Any) -> Any:
    return sum(
        tree_leaves(tree_map(lambda a, b: np.sum((a * b.conj()).real), result, shaped_like(result, weights)))
    )


def _unit(like: Any, k: Any) -> Any:
    unit = allocate((like.size,), like.dtype)
    unit[k] = 1
    return np.reshape(unit, like.shape)


def _block(f: Any, chosen: Any, function: Any, x: Any, y: Any, mode: Any) -> Any:
    """The Jacobian of one array or number by another. A Hessian's modes are "inner" and "outer"."""
    if np.result_type(x, y).kind == "c":
        return _block_by_parts(f, chosen, function, x, y, mode)
    matrix = allocate((y.size, x.size), np.result_type(x, y))
    usual = "reverse" if mode == "inner" or (mode == "auto" and y.ndim == 0) else "forward"
    if (mode if mode == "forward" or mode == "reverse" else served_mode(usual)) == "reverse":
        for i in range(y.size):
            matrix[i] = np.ravel(pull(f, chosen, lambda given: np.ravel(function(given))[i], x)[1])  # noqa: B023
    else:
        for j in range(x.size):
            matrix[:, j] = np.ravel(push(f, chosen, lambda given: function(given), x, _unit(x, j))[1])
    return np.reshape(matrix, y.shape + x.shape)


def _block_by_parts(f: Any, chosen: Any, function: Any, x: Any, y: Any, mode: Any) -> Any:
    def apart(z: Any) -> Any:
        return stored(np.stack((z.real, z.imag)) if z.dtype.kind == "c" else np.expand_dims(z, 0))

    def of_parts(parts: Any) -> Any:
        return apart(function(stored(paired(parts[0], parts[1])) if x.dtype.kind == "c" else parts[0]))

    found = np.moveaxis(_block(f, chosen, of_parts, apart(x), apart(y), mode), 1 + y.ndim, 1)
    return complex_block(found, y.dtype.kind == "c", x.dtype.kind == "c")


@implements("ez.jacobian")
def jacobian(
    f: Any, argnums: Any = 0, mode: Any = "auto", width: Any = None, *, sparse: Any = False, **options: Any
) -> Any:
    if fixed(sparse, "`sparse`"):
        refuse("compiled code cannot use a sparse matrix", "leave out sparse=True, or call it from Python")
    chosen = choices_for(f, options)

    def by_one(position: Any, k: Any, y: Any, args: Any, keywords: Any, rewind: Any) -> Any:
        function, (tree,) = _by(f, (position,), args, keywords)
        leaves = tree_leaves(tree)

        def by_leaf(j: Any) -> Any:
            def of_leaf(given: Any) -> Any:
                rewind()
                inputs = tree_like(tree, (*leaves[:j], given, *leaves[j + 1 :]))
                return tree_leaves(_floats(function((inputs,))))[k]

            return _block(f, chosen, of_leaf, leaves[j], y, fixed(mode, "`mode`"))

        return tree_like(tree, tuple(by_leaf(j) for j, _ in enumerate(leaves)))

    def of(*args: Any, **keywords: Any) -> Any:
        positions = _positions(f, argnums, args)
        function, inputs = _by(f, positions, args, keywords)
        rewind = rewinder(streams_of(f, chosen, function, inputs))
        result = _floats(value_of(f, chosen, function, inputs))
        rows = tuple(
            tuple(by_one(position, k, y, args, keywords, rewind) for position in positions)
            for k, y in enumerate(tree_leaves(result))
        )
        return as_objects(
            tree_like(result, rows if isinstance(argnums, tuple) else tuple(row[0] for row in rows))
        )

    return of


@implements("ez.hessian")
def hessian(f: Any, argnums: Any = 0, **options: Any) -> Any:
    return jacobian(jacobian(f, argnums, "inner", **options), argnums, "outer")


@implements("ez.hvp")
def hvp(f: Any, x: Any, v: Any, *args: Any, **options: Any) -> Any:
    meet_rules(f, completed(x, _floats(differentiable(x))), *args)
    if served_mode("forward") == "reverse":  # A Hessian is symmetric.
        return vjp(
            lambda at: grad(f, **options)(at, *args), completed(x, _floats(differentiable(x))), **options
        )[1](v)[0]
    by_columns = served_mode("reverse") == "forward"
    slopes = jacobian(f, 0, "forward", **options) if by_columns else grad(f, **options)
    return jvp(slopes, (x, *args), (v, *(None for _ in args)))[1]


@implements("ez.batch")
def batch(f: Any, in_axes: Any = 0, width: Any = None, threads: Any = 1, **options: Any) -> Any:
    chosen = choices_for(f, options)

    def mapped(*args: Any) -> Any:
        axes = in_axes if isinstance(in_axes, tuple) else (in_axes,) * len(args)
        args = tuple(
            arg if axis is None else _leading(arg, axis) for arg, axis in zip(args, axes, strict=True)
        )
        sizes = tuple(
            len(a) for arg, axis in zip(args, axes, strict=True) if axis is not None for a in tree_leaves(arg)
        )
        for size in sizes:
            if size != sizes[0] or size == 0:
                raise ValueError(
                    f"a batch needs arguments of one length, 1 or more, not {sizes[0]} and {size}"
                )

        def lane(i: Any) -> Any:
            given = tuple(
                arg if axis is None else as_objects(tree_map(lambda a: a[i], arg))
                for arg, axis in zip(args, axes, strict=True)
            )
            return value_of(f, chosen, lambda _: f(*given), ())

        first = lane(0)
        stacked = tree_map(lambda leaf: allocate((sizes[0], *leaf.shape), leaf.dtype), first)
        tree_map(lambda into, leaf: _set_row(into, 0, leaf), stacked, first)
        for i in range(1, sizes[0]):
            tree_map(lambda into, leaf: _set_row(into, i, leaf), stacked, lane(i))  # noqa: B023
        return as_objects(stacked)

    return mapped


def _leading(tree: Any, axis: Any) -> Any:
    return tree_map(lambda leaf: np.moveaxis(stored(leaf), axis, 0), tree)


def _set_row(into: Any, i: Any, leaf: Any) -> None:
    if leaf.shape != into.shape[1:]:
        raise ValueError("the results of a batch differ in shape")
    into[i] = leaf
