"""Calls of functions that were written in C, C++ or LLVM IR."""

import ast
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import llvmlite.binding as llvm

from enzbench.frontends import signature
from enzbench.frontends.python.context import Context
from enzbench.frontends.python.reading.source import Code, File
from enzbench.frontends.python.statements import assignment, variables
from enzbench.frontends.python.types import kinds
from enzbench.frontends.python.types.shapes import COMPLEX, FLOAT
from enzbench.frontends.python.values import arrays, operators, scalars, sequences
from enzbench.frontends.python.values.model import (
    NONE,
    NULL,
    Array,
    Number,
    Tuple,
    Value,
    components,
    in_words,
)
from enzbench.frontends.signature import Definition, Program, Shape
from enzbench.ir import core as ir
from enzbench.ir.types import PTR

_VARIABLE = re.compile(r"\S+ = (\w+ )*global ")


def as_python_shape(shape: Shape) -> Shape:
    return signature.Array(shape.element or FLOAT, 1) if isinstance(shape, signature.Pointer) else shape


def stand_in(definition: Definition) -> Code:
    """A function without a body at the line of a foreign one, where code that wraps it is located."""
    source = definition.span.source
    node = ast.parse("\n" * (definition.span.line - 1) + "lambda: None", mode="eval").body
    file = File(f"<{source.name}>", source, ast.Module([], []))
    assert isinstance(node, ast.Lambda)
    node.end_col_offset = 0
    return file.code(node)


def call(cx: Context, definition: Definition, args: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
    if definition not in cx.unit.foreign:
        symbol = f"foreign.{len(cx.unit.foreign)}.{re.sub(r'[^a-zA-Z0-9_]', '_', definition.name)}"
        cx.unit.foreign[definition] = symbol, definition.lower(definition.default_shapes(), cx.unit.options)
    symbol, program = cx.unit.foreign[definition]
    cx.unit.lessons.captures |= {(definition, k): guard for k, guard in enumerate(program.signature.captures)}
    wanted, result = program.signature.arguments, program.signature.result.shape
    given = [*args, *(keywords[a.name] for a in wanted[len(args) :] if a.name in keywords)]
    if not len(given) == len(args) + len(keywords) == len(wanted):
        names = ", ".join(argument.name for argument in wanted)
        raise cx.refusal(f"the call of `{definition.name}` does not fit", f"it takes ({names})")
    if PTR in result.leaves:
        raise cx.refusal(f"`{definition.name}` returns a pointer", "have it fill an array that you pass in")
    copies: list[tuple[Array, Array]] = []
    arguments = [ref for v, a in zip(given, wanted, strict=True) for ref in _passed(cx, v, a.shape, copies)]
    if isinstance(result, signature.Record) and program.signature.result.is_complex:
        result = replace(result, kind=complex)
    kind = variables.kind_of_shape(result)
    types = [slot.type for slot in kinds.slots(kind)]
    refs = cx.code.external(symbol, arguments, types, name="call")
    for original, copy in copies:
        assignment.fill(cx, original, copy)
    return kinds.assemble(kind, iter(refs))


def _passed(cx: Context, value: Value, shape: Shape, copies: list[tuple[Array, Array]]) -> list[ir.Value]:
    match shape:
        case signature.Scalar(dtype):
            number = operators.integer(cx, value) if dtype.kind in "iu" else operators.number(cx, value)
            return [scalars.convert(cx, number, dtype).ref]
        case signature.Record(fields):
            if isinstance(value, Number) and signature.is_complex(shape):
                value = Tuple(components(scalars.convert(cx, value, COMPLEX)))
            pairs = zip(sequences.unpack(cx, value, len(fields)), fields, strict=True)
            return [ref for item, field in pairs for ref in _passed(cx, item, field, copies)]
        case signature.Array(dtype, ndim):
            given = operators.operand(cx, value)
            if isinstance(given, Number) or len(given.shape) != ndim:
                raise cx.refusal(f"{in_words(given)} is passed for a {ndim}-D array", "pass such an array")
            return [*_passed(cx, given, signature.Pointer(dtype), copies), *(n.ref for n in given.shape)]
        case signature.Pointer() if value == NONE:
            return [NULL]
        case signature.Pointer(element, const):
            given = operators.operand(cx, value)
            if (
                isinstance(given, Number)
                or (element not in (None, given.dtype) and not const)
                or (element and element.names)
            ):
                raise cx.refusal(
                    f"{in_words(given)} is passed for a pointer to {element}", "pass an array of that type"
                )
            array = given
            if (
                not isinstance(array, Array)
                or array.strides is not None
                or (element or array.dtype) != array.dtype
            ):
                array = arrays.copy(cx, given, element)
                copies += [(given, array)] if isinstance(given, Array) and not const else []
            if not const:
                cx.note_write(array.owner)
            return [array.data]
    return []


def linked(program: Program, parts: Mapping[Definition, tuple[str, Program]]) -> Program:
    """The program with the code of the foreign functions that it calls, each under its symbol."""
    if not parts:
        return program
    sources = dict(program.sources)
    borrowed: dict[str, tuple[Definition, str]] = {}
    cells = list(dict.fromkeys(id(definition.span.source) for definition in parts))
    # A module must be disposed of before its context, so neither is left to the garbage collector.
    with llvm.create_context() as context, llvm.parse_assembly(program.llvm, context) as module:
        for definition, (symbol, other) in parts.items():
            with llvm.parse_assembly(other.llvm, context) as part:
                renamed = _set_apart(part, other.entry, symbol, cells.index(id(definition.span.source)))
                module.triple, module.data_layout = part.triple, part.data_layout
                module.link_in(part)
            borrowed |= {new: (definition, old) for new, old in renamed.items()}
            sources |= other.sources
        return replace(program, llvm=str(module), sources=sources, bounds_checked=False, borrowed=borrowed)


def _set_apart(part: llvm.ModuleRef, entry: str, symbol: str, cell: int) -> dict[str, str]:
    """Two cells may use one name for different things, but the functions of one cell share its variables."""
    renamed = {}
    for defined in [*part.functions, *part.global_variables]:
        name = defined.name
        if defined.is_declaration or name.startswith("llvm."):
            continue
        if not defined.is_function and _VARIABLE.match(str(defined).strip()):
            defined.name, defined.linkage = f"{name}.cell{cell}", "weak_any"
        else:
            defined.name = symbol if name == entry else f"{name}.{symbol}"
        renamed[defined.name] = name
    return renamed
