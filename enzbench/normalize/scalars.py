"""Splits every vector and aggregate into scalars, so that the engine has only scalars to differentiate."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from enzbench.ir import opcodes
from enzbench.ir.builder import Builder, index, undefined
from enzbench.ir.core import Constant, Function, Module, Op, Origin, Region, Symbol, Value
from enzbench.ir.types import I1, I8, ArrayType, IntType, StructType, Type, VectorType, leaves
from enzbench.normalize import vectors
from enzbench.normalize.vectors import Parts

_COMPOUND = (VectorType, StructType, ArrayType)


def scalarise(module: Module) -> Module:
    """A module whose functions take, compute and return the leaves of each compound value, in order.

    Only a call of a declaration keeps its compound operands and result, as the C ABI needs them. Functions
    that have nothing to split are shared with `module`.
    """
    result = module.copy()
    for name, function in module.functions.items():
        if _has_compound_values(function):
            result.functions[name] = _Splitter(module).function(function)
    return result


def _has_compound_values(function: Function) -> bool:
    values = [*function.params, *function.body.yields]
    for op in function.body.walk():
        values += op.operands
        values += op.results
    return any(isinstance(value.type, _COMPOUND) for value in values)


def _members(type: Type) -> Sequence[Type]:
    assert isinstance(type, _COMPOUND)
    return type.fields if isinstance(type, StructType) else [type.element] * type.count


def _count(type: Type) -> int:
    return sum(1 for _ in leaves(type))


def _constant_parts(value: Value) -> Parts:
    if not isinstance(value.type, _COMPOUND):
        return [value]
    if isinstance(value, Symbol):
        return [Symbol(type, value.name, offset=value.offset) for _, type in leaves(value.type)]
    assert isinstance(value, Constant)
    if isinstance(value.value, tuple):
        return [part for element in value.value for part in _constant_parts(element)]
    if isinstance(value.value, bytes):
        return [Constant(I8, value=(byte + 128) % 256 - 128) for byte in value.value]
    return [Constant(type, value=value.value) for _, type in leaves(value.type)]


def _name(parts: Iterable[Value], whole: Value) -> None:
    for position, part in enumerate(parts):
        if type(part) is Value and not part.name:
            compound = isinstance(whole.type, _COMPOUND)
            part.name = f"{whole.name}.{position}" if whole.name and compound else whole.name
            part.variable = whole.variable
        elif part.op and whole.variable and not isinstance(whole.type, _COMPOUND):  # One of a call's results.
            part.variable = part.variable or whole.variable


class _Splitter:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.builder = Builder(Region(), Origin())
        self.split: dict[Value, Parts] = {}

    def function(self, function: Function) -> Function:
        body = self.region(function.body)
        noalias = {
            body.params.index(self.split[function.params[position]][0]) for position in function.noalias
        }
        return replace(function, body=body, noalias=noalias, attrs=set(function.attrs))

    def parts(self, value: Value) -> Parts:
        return self.split[value] if type(value) is Value else _constant_parts(value)

    def flat(self, values: Iterable[Value]) -> Parts:
        return [part for value in values for part in self.parts(value)]

    def fresh(self, values: Iterable[Value]) -> Parts:
        for value in values:
            self.split[value] = [Value(type) for _, type in leaves(value.type)]
            _name(self.split[value], value)
        return self.flat(values)

    def region(self, region: Region) -> Region:
        with self.builder.inside(Region(self.fresh(region.params), label=region.label)) as new:
            for op in region.ops:
                self.builder.origin = op.origin
                self.op(op)
            new.yields = self.flat(region.yields)
        return new

    def op(self, op: Op) -> None:
        compound = any(isinstance(value.type, _COMPOUND) for value in (*op.operands, *op.results))
        if op.code == "call" and op.attrs["callee"] not in self.module.functions:
            results = self.foreign_call(op)
        elif op.regions or not compound or op.code in ("call", "call_indirect"):
            operands, regions = self.flat(op.operands), [self.region(region) for region in op.regions]
            self.builder.region.ops.append(
                Op(op.code, operands, self.fresh(op.results), op.origin, dict(op.attrs), regions)
            )
            return
        else:
            results = self.compound(op, [self.parts(value) for value in op.operands])
        for result, parts in zip(op.results, results, strict=True):
            self.split[result] = parts
            _name(parts, result)

    def compound(self, op: Op, operands: list[Parts]) -> list[Parts]:
        if op.code in ("extractvalue", "insertvalue"):
            type, start = op.operands[0].type, 0
            for position in op.attrs["indices"]:
                start += sum(map(_count, _members(type)[:position]))
                type = _members(type)[position]
            whole, end = operands[0], start + _count(type)
            return [
                whole[start:end] if op.code == "extractvalue" else whole[:start] + operands[1] + whole[end:]
            ]
        if op.code == "load":
            return [self.load(op, operands[0][0])]
        if op.code in ("store", "accumulate"):
            self.store(op, operands[0], operands[1][0])
            return []
        assert op.code in opcodes.PURE or op.code in vectors.MASKED or op.code in ("copy", "atomicrmw"), (
            op.code
        )
        return vectors.split(self.builder, op, operands)

    def load(self, op: Op, pointer: Value) -> Parts:
        type, builder = op.result.type, self.builder
        if isinstance(type, VectorType) and type.element == I1:  # One bit for each lane.
            return vectors.rebit(builder, [builder.load(pointer, IntType(type.count), **op.attrs)], type)
        return [builder.load(self.cell(pointer, at, leaf), leaf, **op.attrs) for at, leaf in leaves(type)]

    def store(self, op: Op, parts: Parts, pointer: Value) -> None:
        type = op.operands[0].type
        if isinstance(type, VectorType) and type.element == I1:
            parts, type = vectors.rebit(self.builder, parts, IntType(type.count)), IntType(type.count)
        for (at, leaf), part in zip(leaves(type), parts, strict=True):
            self.builder.emit(op.code, [part, self.cell(pointer, at, leaf)], **op.attrs)

    def cell(self, pointer: Value, offset: int, leaf: Type) -> Value:
        element = I8 if offset % leaf.size else leaf
        return self.builder.gep(pointer, index(offset // element.size), element)

    def foreign_call(self, op: Op) -> list[Parts]:
        arguments = [self.pack(value.type, self.parts(value)) for value in op.operands]
        call = self.builder.emit("call", arguments, [result.type for result in op.results], **op.attrs)
        return [self.unpack(result) for result in call.results]

    def pack(self, type: Type, parts: Parts) -> Value:
        if isinstance(type, VectorType):
            return self.builder.vector(parts)
        if not isinstance(type, _COMPOUND):
            return parts[0]
        whole: Value = undefined(type)
        for position, member in enumerate(_members(type)):
            packed, parts = self.pack(member, parts[: _count(member)]), parts[_count(member) :]
            whole = self.builder.op("insertvalue", whole, packed, type=type, indices=(position,))
        return whole

    def unpack(self, whole: Value) -> Parts:
        if isinstance(whole.type, VectorType):
            return [self.builder.lane(whole, lane) for lane in range(whole.type.count)]
        if not isinstance(whole.type, _COMPOUND):
            return [whole]
        members = [
            self.builder.op("extractvalue", whole, type=member, indices=(position,))
            for position, member in enumerate(_members(whole.type))
        ]
        return [part for member in members for part in self.unpack(member)]
