"""`print`, and the ways of formatting text for it."""

import re
import string
from itertools import count

from enzbench.frontends.python.calls.registry import primitive
from enzbench.frontends.python.context import Context
from enzbench.frontends.python.statements import flow
from enzbench.frontends.python.types.shapes import BOOL, FLOAT, INT
from enzbench.frontends.python.values import arrays, objects, operators, scalars
from enzbench.frontends.python.values.model import (
    NONE,
    ONE,
    Array,
    Either,
    Known,
    Lazy,
    List,
    Number,
    Reference,
    Text,
    Tuple,
    Value,
    components,
    constant,
    in_words,
)
from enzbench.ir import core as ir
from enzbench.ir.types import I32, I64, PTR, ArrayType

_SPACE, _NEWLINE = Known(" "), Known("\n")
_PRINTF = ir.Declaration("printf", (PTR,), (I32,), variadic=True)


def _string(cx: Context, text: str) -> ir.Value:
    return cx.unit.program.string(text.encode() + b"\0")


def _write(cx: Context, text: str) -> Value:
    if text:
        cx.code.module.declarations[_PRINTF.name] = _PRINTF
        cx.code.call(_PRINTF.name, [_string(cx, "%s"), _string(cx, text)], [I32], "printed")
    return NONE


def _show(cx: Context, value: Value, spec: str = "") -> Value:
    match value:
        case Known(known):
            _write(cx, format(known, spec))
        case Number() if value.dtype == BOOL and not spec:
            flow.choose(cx, value, lambda truth: _write(cx, str(truth)))
        case Number() if value.dtype.kind == "c":
            _show_complex(cx, value, spec)
        case Number():
            _show_number(cx, value, spec)
        case Either():
            flow.for_both(cx, value, lambda either: _show(cx, either, spec))
        case Text(items, formats):
            for item, own in zip(items, formats, strict=True):
                _show(cx, item, own)
        case Tuple(items) if operators.is_list(value):
            _write(cx, "[" if value.type is list else "(")
            for position, item in enumerate(items):
                _write(cx, ", " if position else "")
                _show(cx, Known(repr(item.value)) if isinstance(item, Known) else item)
            _write(cx, "]" if value.type is list else ",)" if len(items) == 1 else ")")
        case _ if objects.is_dictionary(value):
            for position, (key, item) in enumerate(objects.entries_of(cx, value).items()):
                _write(cx, f"{', ' if position else '{'}{key!r}: ")
                _show(cx, Known(repr(item.value)) if isinstance(item, Known) else item)
            _write(cx, "}" if objects.keys_of(cx, value) else "{}")
        case Reference(type=kind) if kind is list:
            _show(cx, objects.opened(cx, value))
        case Array() | Lazy() | List():
            _show_array(cx, value)
        case _:
            raise cx.refusal(f"{in_words(value)} cannot be printed", "print numbers, arrays and text")
    return NONE


def _show_number(cx: Context, n: Number, spec: str) -> None:
    is_float = n.dtype.kind == "f"
    try:
        format(0.0 if is_float else 0, spec)
    except ValueError as error:
        raise cx.refusal(f"{in_words(n)} cannot be formatted so: {error}", "change the format") from None
    wide = scalars.convert(cx, n, FLOAT if is_float else INT)
    cx.code.external(f"enzbench_print_{'float' if is_float else 'int'}", [wide.ref, _string(cx, spec)])


def _show_complex(cx: Context, z: Number, spec: str) -> None:
    if not spec:
        _show_array(cx, arrays.copy(cx, arrays.as_lazy(cx, z)))
        return
    if not re.fullmatch(r"\+?(\.\d+)?[eEfFgG]", spec):
        raise cx.refusal("a complex number cannot be formatted so", "format its .real and its .imag")
    for part, own in zip(components(z), (spec, f"+{spec.lstrip('+')}"), strict=True):
        _show_number(cx, part, own)
    _write(cx, "j")


def _show_array(cx: Context, value: Value) -> None:
    given = value if isinstance(value, Array) else operators.operand(cx, value)
    assert not isinstance(given, Number)
    array = given if isinstance(given, Array) and given.strides is None else arrays.copy(cx, given)
    shape = cx.code.op("alloca", ONE.ref, type=PTR, name="shape", element=ArrayType(I64, len(array.shape)))
    for axis, length in enumerate(array.shape):
        cx.code.store(length.ref, arrays.step(cx, shape, constant(axis), I64, "at"))
    dtype = _string(cx, ("list:" if operators.is_list(value) else "") + str(array.dtype))
    cx.code.external("enzbench_print_array", [array.data, dtype, constant(len(array.shape)).ref, shape])


@primitive(print)
def print_(
    cx: Context, *values: Value, sep: Value = _SPACE, end: Value = _NEWLINE, flush: Value = NONE
) -> None:
    for position, value in enumerate(values):
        _show(cx, sep if position else Known(""))
        _show(cx, value)
    _show(cx, end)


@primitive(str, repr, format)
def text_of(cx: Context, value: Value, spec: Value = Known("")) -> Value:  # noqa: B008
    return Text((arrays.settled(cx, value),), (operators.fixed(cx, spec, "a format"),))


@primitive("str add")
def joined(cx: Context, a: Value, b: Value) -> Value:
    return (
        Known(a.value + b.value) if isinstance(a, Known) and isinstance(b, Known) else Text((a, b), ("", ""))
    )


@primitive("str mul")
def repeated(cx: Context, text: Known, times: Value) -> Value:
    return Known(text.value * operators.fixed(cx, times, "the number of repeats"))


def _text(cx: Context, pieces: list[tuple[Value, str]]) -> Text:
    return Text(tuple(arrays.settled(cx, value) for value, _ in pieces), tuple(spec for _, spec in pieces))


@primitive("str.format")
def format_(cx: Context, template: Known, *args: Value, **keywords: Value) -> Value:
    fields, automatic = {**{str(k): value for k, value in enumerate(args)}, **keywords}, count()
    pieces: list[tuple[Value, str]] = []
    for literal, name, spec, _ in string.Formatter().parse(template.value):
        pieces.append((Known(literal), ""))
        if name is not None:
            if (name := name or str(next(automatic))) not in fields:
                raise cx.refusal(f"there is no value for the field {{{name}}}", "use an f-string")
            pieces.append((fields[name], spec or ""))
    return _text(cx, pieces)


@primitive("str mod")
def percent(cx: Context, template: Known, given: Value) -> Value:
    values = list(given.items if isinstance(given, Tuple) and given.type is tuple else [given])
    literals = re.split(r"(%%|%[-+ 0]*\d*(?:\.\d+)?[a-zA-Z])", template.value)
    if sum(spec != "%%" for spec in literals[1::2]) != len(values):
        raise cx.refusal("the values do not fit the format", "use an f-string")
    pieces: list[tuple[Value, str]] = []
    for position, piece in enumerate(literals):
        if position % 2 == 0 or piece == "%%":
            pieces.append((Known(piece.replace("%%", "%")), ""))
        else:
            value = cx.apply(int, values.pop(0)) if piece[-1] in "di" else values.pop(0)
            pieces.append((value, piece[1:].replace("-", "<").rstrip("srdi")))
    return _text(cx, pieces)
