"""Prototypes of functions whose source types are not known, from their IR alone."""

import re

import numpy as np

from enzbench.diagnostics import CompileError
from enzbench.frontends.llvm.abi import MAX_LEAVES, VOID, Passed, Prototype, SourceType
from enzbench.frontends.signature import Pointer, Record, Scalar, Shape
from enzbench.ir.core import Value
from enzbench.ir.reader.listed import Call, FunctionText
from enzbench.ir.reader.listing import Listing
from enzbench.ir.reader.syntax import Operand, unquote
from enzbench.ir.types import (
    F32,
    F64,
    I1,
    I32,
    I64,
    PTR,
    ArrayType,
    IntType,
    StructType,
    Type,
    VectorType,
    is_float,
    leaves,
)

_DTYPES: dict[Type, str] = {F32: "f4", F64: "f8", I1: "?"}
_DTYPES |= {IntType(8 * size): f"i{size}" for size in (1, 2, 4, 8)}
_CARRIERS = frozenset({"getelementptr", "bitcast", "phi", "select", "insertelement", "shufflevector"})


def inferred_prototype(listing: Listing, function: FunctionText, name: str) -> Prototype:
    def passed(name: str, operand: Operand) -> Passed:
        pointee = operand.pointee("byval") or operand.pointee("sret")
        type = pointee or operand.type
        if type == PTR and not pointee:
            shape: Shape = _pointer(_accessed(listing, function, operand.value.name, frozenset()), function)
            return Passed(name, SourceType(shape, "ptr", PTR.size), (operand,))
        parts = list(leaves(type)) if type.size <= MAX_LEAVES * PTR.size else [(0, type)]
        if not all(leaf == PTR or leaf in _DTYPES for _, leaf in parts):
            raise CompileError(
                f"`{function.name}` takes or returns a value of type {type}, which Python cannot pass",
                listing.span(function.suffix),
                "use float, double, an integer of up to 64 bits, or a pointer",
            )
        shape = _shape(StructType((type,)) if pointee and len(parts) == 1 and parts[0][1] == type else type)
        offsets = tuple(offset for offset, _ in parts)
        return Passed(name, SourceType(shape, str(type), type.size, offsets), (operand,), bool(pointee))

    params = function.params
    if params and params[0].pointee("sret"):
        result = passed("return", params.pop(0))
    elif not function.results:
        result = Passed("return", VOID, ())
    else:
        result = passed("return", Operand(Value(function.results[0])))
    names = (unquote(param.value.name[1:]) for param in params)
    arguments = (
        passed(f"arg{n}" if n.isdigit() else n, param) for n, param in zip(names, params, strict=True)
    )
    return Prototype(function.name, name, tuple(arguments), result)


def _shape(type: Type) -> Shape:
    if isinstance(type, StructType):
        return Record(tuple(map(_shape, type.fields)))
    if isinstance(type, ArrayType | VectorType):
        return Record((_shape(type.element),) * type.count)
    return Pointer(None) if type == PTR else Scalar(np.dtype(_DTYPES[type]))


def _pointer(accessed: set[Type], function: FunctionText) -> Pointer:
    """An optimiser moves floats as integers, so those count only where no float is in sight."""
    floats = accessed & {F32, F64}
    if len(floats) == 1:
        accessed = {type for type in accessed if type in floats or type != I64}
    elif _reinterprets_floats(function):
        accessed = accessed - {I32, I64}
    if len(accessed) == 1 and accessed <= _DTYPES.keys():
        return Pointer(np.dtype(_DTYPES[accessed.pop()]))
    return Pointer(None, holds_pointers=PTR in accessed)


def _reinterprets_floats(function: FunctionText) -> bool:
    casts = (each.parts() for each in function.instructions("bitcast") if each.opcode == "bitcast")
    return any(is_float(type) or is_float(operands[0].type) for type, operands, _ in casts)


def _accessed(listing: Listing, function: FunctionText, pointer: str, calling: frozenset[str]) -> set[Type]:
    """The scalar types that are loaded or stored through `pointer`, here and in callees."""
    derived = _derived(function, pointer)
    types: set[Type] = set()
    for each in function.instructions():
        if derived.isdisjoint(each.locals):
            continue
        if isinstance(each, Call):
            types |= _accessed_by_call(listing, each, derived, calling | {function.name})
        elif each.opcode in ("load", "store", "atomicrmw", "cmpxchg"):
            type, operands, _ = each.parts()
            if operands[each.opcode == "store"].name in derived:
                types |= _scalars(type if each.opcode in ("load", "store") else operands[1].type)
    return types


def _accessed_by_call(listing: Listing, call: Call, derived: set[str], calling: frozenset[str]) -> set[Type]:
    if re.match(r"llvm\.(masked|vp)\.|llvm\.experimental\.vp\.strided", call.callee):
        return _scalars(call.results[0] if call.results else call.operands[0].type)
    if call.callee in calling or not listing.is_defined(call.callee):
        return set()
    callee = listing.functions[call.callee]
    pairs = zip(callee.params, call.operands, strict=False)
    found = (
        _accessed(listing, callee, param.value.name, calling)
        for param, given in pairs
        if given.value.name in derived
    )
    return set().union(*found)


def _scalars(type: Type) -> set[Type]:
    while isinstance(type, ArrayType):
        type = type.element
    return {leaf for _, leaf in leaves(type)}


def _derived(function: FunctionText, pointer: str) -> set[str]:
    """The values computed from `pointer`, also by way of a local variable."""
    derived, known = {pointer}, 0
    variables: set[str] = set()
    instructions = [(each.result, each.opcode, each.locals) for each in function.instructions()]
    while known < len(derived) + len(variables):
        known = len(derived) + len(variables)
        for result, opcode, used in instructions:
            sources = variables if opcode == "load" else derived if opcode in _CARRIERS else set()
            if opcode == "store" and len(used) == 2 and used[0] in derived:
                variables.add(used[1])
            elif not sources.isdisjoint(used):
                derived.add(result)
    return derived
