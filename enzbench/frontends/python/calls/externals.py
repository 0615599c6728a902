"""Calls of an `ez.external` function. Each becomes a small function with rules, which calls Python."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from types import FunctionType
from typing import Any, cast

from enzbench.diagnostics import CompileError
from enzbench.frontends import signature
from enzbench.frontends.python.calls import rules, trees
from enzbench.frontends.python.calls.registry import Primitive, primitive
from enzbench.frontends.python.context import Context, StartAgain
from enzbench.frontends.python.custom import NO_RULES, RULES, Rules, rule_holder
from enzbench.frontends.python.interpreted import CALL, Callback, External, external, external_of, run_rule
from enzbench.frontends.python.statements import variables
from enzbench.frontends.python.types.shapes import FLOAT, INT
from enzbench.frontends.python.values import arrays, operators, scalars
from enzbench.frontends.python.values.model import (
    NONE,
    ONE,
    ZERO,
    Array,
    Known,
    Lazy,
    List,
    Number,
    Range,
    Text,
    Tuple,
    Value,
    by_components,
    components,
    constant,
    in_words,
    node_like,
)
from enzbench.frontends.signature import Shape
from enzbench.ir import core as ir
from enzbench.ir.requests import INTERPRET
from enzbench.ir.types import F64, I64, PTR, ArrayType


@dataclass(eq=False)
class _Site:
    """One call in the source. It outlasts an attempt at the program, as its hidden parameters must."""

    name: str
    run: Callable[..., Any]
    wanted: Shape
    keywords: tuple[str, ...]
    callbacks: dict[object, dict[str, Any]] = field(default_factory=dict)  # By the kinds of the arguments.


@primitive(external)
def _made_here(cx: Context, f: Value, ndim: Value = ZERO) -> Value:
    given = operators.fixed(cx, f, "an external function"), operators.fixed(cx, ndim, "`ndim`")
    return Known(cx.unit.lessons.holders.setdefault((external, id(given[0]), given[1]), external(*given)))


def call(
    cx: Context, function: Any, marked: External, args: Sequence[Value], keywords: Mapping[str, Value]
) -> Value:
    wanted = signature.Array(FLOAT, marked.ndim) if marked.ndim else signature.Scalar(FLOAT)
    site = _Site(function.__name__, marked.function, wanted, tuple(keywords))
    return _call(cx, function, site, [*args, *keywords.values()])


def _call(cx: Context, function: Any, site: _Site, args: Sequence[Value]) -> Value:
    """The rules are those of `function`. Without any, the engine refuses an active call."""
    key = id(function), cx.code.place[1], site.wanted, site.keywords, cx.unit.inner_transforms > 0
    site = cx.unit.lessons.holders.setdefault(key, site)
    own = (
        variables.relied_on(cx, rule_holder(function), RULES)
        if isinstance(function, FunctionType)
        else NO_RULES
    )
    given = {kind: getattr(own, kind) for kind in ("partials", "forward", "reverse") if getattr(own, kind)}
    wrapped: dict[str, Any] = {
        kind: Primitive(partial(_rule, site, kind, rule)) for kind, rule in given.items()
    }
    args = [_passable(cx, site, value) for value in args]
    return rules.call_with(cx, site, Rules(**wrapped, inactive=own.inactive), args, partial(_interpret, site))


def _passable(cx: Context, site: _Site, argument: Value) -> Value:
    def walk(node: Value) -> Value:
        node = cx.definite(node)
        if isinstance(node, Tuple):
            return replace(node, items=tuple(map(walk, node.items)))
        if isinstance(node, Text):
            return Known(operators.fixed(cx, node, "a string"))
        if isinstance(node, List | Range):
            return replace(arrays.copy(cx, cast(Array, operators.operand(cx, node))), is_list=True)
        if isinstance(node, Known) and id(node.value) in cx.unit.lessons.assigned:
            raise cx.refusal(
                f"`{site.name}` would not see what compiled code has assigned to {in_words(node)}",
                "pass it the attributes that it needs",
            )
        if not isinstance(node, Number | Array | Lazy | Known):
            raise cx.refusal(
                f"{in_words(node)} cannot be passed to `{site.name}`, which the interpreter runs",
                "pass numbers, arrays, trees of them, or what is defined outside the function",
            )
        return node

    return walk(trees.as_tree(cx, argument))


def _rule(site: _Site, kind: str, rule: Any, cx: Context, /, *args: Value) -> Value:
    """The interpreter runs it too. Where it may be differentiated in turn, it is compiled if it can be."""
    has_rules = (
        isinstance(rule, FunctionType) and variables.relied_on(cx, rule_holder(rule), RULES) != NO_RULES
    )
    refused = cx.unit.lessons.interpreted_rules
    if cx.unit.inner_transforms and not (has_rules or external_of(rule) or id(rule) in refused):
        try:
            return cx.apply(rule, *args)
        except CompileError:
            refused.add(id(rule))
            raise StartAgain from None
    like = Tuple(args) if kind == "partials" else args[kind == "forward"]
    name = getattr(rule, "__name__", f"the rule for {site.name}")
    inner = _Site(name, partial(run_rule, kind, rule), _shape(like, only_floats=True), ())
    return _call(cx, rule, inner, args)


def _shape(value: Value, *, only_floats: bool = False) -> Shape:
    if isinstance(value, Tuple):
        fields = tuple(_shape(item, only_floats=only_floats) for item in value.items)
        return signature.Record(fields, value.names, value.python_class)
    if only_floats and not trees.is_float(value):
        return signature.Static(None)
    if isinstance(value, Number):
        return signature.Scalar(value.dtype, "" if value.weak else "numpy")
    if isinstance(value, Array):
        return signature.Array(value.dtype, len(value.shape), is_list=value.is_list)
    return signature.Static(cast(Known, value).value)


def _interpret(site: _Site, cx: Context, values: Sequence[Value]) -> Value:
    positional = len(values) - len(site.keywords)
    given = Tuple((Tuple(tuple(values[:positional])), Tuple(tuple(values[positional:]), dict, site.keywords)))
    made = Callback(site.name, site.run, cast(signature.Record, _shape(given)), site.wanted, cx.span)
    # Its address is a hidden parameter, so the code is the same in every process.
    holder = site.callbacks.setdefault(cx.kind_of(given), {"external": id(made), "kept": made})
    callback = operators.integer(cx, variables.capture(cx, holder, "external"))

    def ask(words: list[ir.Value], answer: ir.Value) -> None:
        row = _row(cx, len(words))
        for position, word in enumerate(words):
            cx.code.store(word, arrays.step(cx, row, constant(position), I64, "word"))
        cx.code.external(INTERPRET, [callback.ref, row, answer])

    answer, numbers = _row(cx, 2 * len(site.wanted.leaves)), count()
    ask([constant(CALL).ref, *_words(cx, given)], answer)
    words = (arrays.step(cx, answer, constant(position), I64, "word") for position in count())
    return _answered(cx, site.wanted, words, lambda data: ask([constant(next(numbers)).ref], data))


def _row(cx: Context, length: int) -> ir.Value:
    return cx.code.op("alloca", ONE.ref, type=PTR, name="words", element=ArrayType(I64, max(length, 1)))


def _words(cx: Context, value: Value) -> list[ir.Value]:
    if isinstance(value, Tuple):
        return [word for item in value.items for word in _words(cx, item)]
    if isinstance(value, Number):
        return [scalars.convert(cx, n, FLOAT if trees.is_float(n) else INT).ref for n in components(value)]
    if isinstance(value, Array):
        array = value if value.strides is None else arrays.copy(cx, value)
        return [array.data, *(n.ref for n in array.shape)]
    return []


def _answered(
    cx: Context, shape: Shape, words: Iterator[ir.Value], fetch: Callable[[ir.Value], None]
) -> Value:
    def read(like: Number) -> Number:
        return scalars.convert(
            cx, Number(cx.code.load(next(words), F64, "answer"), FLOAT), like.dtype, like.weak
        )

    match shape:
        case signature.Record(fields, names, kind):
            return node_like(kind, names, tuple(_answered(cx, each, words, fetch) for each in fields))
        case signature.Scalar(dtype, form):
            return by_components(read, constant(0, dtype, weak=not form))
        case signature.Array(dtype, ndim):
            lengths = tuple(cx.ints.length(cx.code.load(next(words), I64, "len")) for _ in range(ndim))
            array = arrays.new_array(cx, lengths, dtype)
            fetch(array.data)
            return array
    return NONE
