"""Builds the small functions that adapt one calling convention to another."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from enzbench.ir.builder import constant, index, undefined
from enzbench.ir.cfg import Block, GraphBuilder, string_constant
from enzbench.ir.core import Function, Module, Origin, Region, Symbol, Value
from enzbench.ir.failure import RAISE, Site
from enzbench.ir.reader.listed import FunctionText
from enzbench.ir.reader.listing import Listing
from enzbench.ir.reader.syntax import Operand
from enzbench.ir.requests import TAPE_ALLOC
from enzbench.ir.types import (
    I1,
    I8,
    I64,
    PTR,
    ArrayType,
    FloatType,
    IntType,
    StructType,
    Type,
    VectorType,
)


def zero(type: Type) -> Value:
    return constant(type, 0)


class Glue(GraphBuilder):
    """The body of a new function. Memory is its common currency: the optimiser removes all of it."""

    def __init__(self, listing: Listing, name: str, like: FunctionText | None = None) -> None:
        """With `like`, it stands at that function's line. Without, it is inlined and takes its caller's."""
        self.listing, self.name, self._like = listing, listing.reserve(name), like
        super().__init__(Module(), Function(self.name, Region()), Origin())

    def param(self, type: Type, name: str = "v", attributes: str = "") -> Value:
        params = self.graph.function.params
        self.graph.marks[len(params)] = attributes
        params.append(Value(type, name))
        return params[-1]

    def params_like(self, params: Sequence[Operand]) -> list[Value]:
        return [self.param(each.type, "x", each.attributes) for each in params]

    @contextmanager
    def when(self, condition: Value, then_go_to: Block | None = None) -> Iterator[None]:
        """What is built inside runs if the condition holds. It then jumps, or else must not end."""
        then, otherwise = self.fork(condition, "then", "otherwise")
        self.start(then)
        yield
        if then_go_to:
            self.jump(then_go_to)
        self.start(otherwise)

    def slot(self, size: int, name: str = "slot") -> Value:
        """Stack memory, rounded up so that whole registers fit."""
        words = ArrayType(I64, max(1, -(-size // 8)))
        return self.op("alloca", index(1), type=PTR, name=name, element=words, align=16)

    def tape_block(self, size: Value) -> Value:
        return self.call_flat([PTR], TAPE_ALLOC, [size], ["noalias"])[0]

    def string(self, data: bytes) -> Value:
        name = self.listing.unused_name(".message")
        self.listing.add_global(string_constant(name, data), "private")
        return Symbol(PTR, name)

    def offset(self, pointer: Value, bytes: Value | int) -> Value:
        count = index(bytes) if isinstance(bytes, int) else bytes
        return (
            self.op("gep", pointer, count, type=PTR, name="field", element=I8, flags=()) if bytes else pointer
        )

    def read(self, type: Type, pointer: Value, offset: int = 0) -> Value:
        """C keeps a bool in a byte, and a packed struct's fields anywhere."""
        return self.convert(
            self.load(self.offset(pointer, offset), I8 if type == I1 else type, align=1), type
        )

    def write(self, value: Value, pointer: Value, offset: int = 0) -> None:
        stored = self.convert(value, I8) if value.type == I1 else value
        self.store(stored, self.offset(pointer, offset), align=1)

    def convert(self, value: Value, type: Type, signed: bool = True) -> Value:
        """C's conversion between numbers, or of an integer to a pointer."""
        have = value.type
        if isinstance(have, FloatType) and isinstance(type, FloatType):
            code = "fpext" if type.bits > have.bits else "fptrunc"
        elif isinstance(have, IntType) and have != type == I1:
            return self.compare("ne", value, zero(have))
        elif isinstance(have, IntType) and isinstance(type, IntType):
            code = "trunc" if type.bits < have.bits else "sext" if signed and have != I1 else "zext"
        else:
            code = "sitofp" if isinstance(type, FloatType) else "inttoptr"
        return self.cast(code, value, type)

    def take_apart(self, whole: Value) -> list[Value]:
        """The scalars of an aggregate or a vector."""
        if isinstance(whole.type, VectorType):
            return [self.lane(whole, at) for at in range(whole.type.count)]
        if not isinstance(whole.type, StructType | ArrayType):
            return [whole]
        members = enumerate(_members(whole.type))
        parts = (self.op("extractvalue", whole, type=type, indices=(at,)) for at, type in members)
        return [leaf for part in parts for leaf in self.take_apart(part)]

    def put_together(self, type: Type, leaves: Iterator[Value]) -> Value:
        if isinstance(type, VectorType):
            return self.vector([next(leaves) for _ in range(type.count)])
        if not isinstance(type, StructType | ArrayType):
            return next(leaves)
        whole: Value = undefined(type)
        for at, member in enumerate(_members(type)):
            whole = self.op("insertvalue", whole, self.put_together(member, leaves), type=type, indices=(at,))
        return whole

    def call_flat(
        self, types: Sequence[Type], callee: str, operands: Sequence[Value], attrs: Collection[str] = ()
    ) -> list[Value]:
        """The callee is declared, with `attrs`, unless the listing has it."""
        return self.external(callee, operands, types, attrs, "result")

    def call_listed(
        self, function: FunctionText, operands: Sequence[Value], attributes: str = ""
    ) -> list[Value]:
        """Calls a function in the way that its header asks for."""
        marks = {at: param.attributes for at, param in enumerate(function.params)}
        how = {"convention": function.convention, "marks": marks, "attributes": attributes}
        return self.emit("call", operands, function.results, "result", callee=function.name, **how).results

    def forward_to(self, function: FunctionText, callee: str = "") -> str:
        """Finishes as a function that only calls another, with the signature of `function`."""
        operands = self.params_like(function.params)
        if callee:
            return self.finish(self.call_flat(function.results, callee, operands))
        return self.finish(self.call_listed(function, operands))

    def fail(self, site: Site) -> None:
        self.call_flat([], RAISE.name, [self.string(site.encode()), index(0), index(0)], RAISE.attrs)

    def finish(self, results: Sequence[Value] | None, linkage: str = "internal", attributes: str = "") -> str:
        """Returns the results, unless they are None, and adds the function to the listing."""
        if results is not None:
            self.give_back(results)
        self.graph.linkage = linkage
        function = self.listing.add_function(self.module, self.graph, self._like)
        if attributes or not self._like:
            self.listing.set_attributes(function, attributes or "alwaysinline")
        return self.name


def _members(type: StructType | ArrayType) -> Sequence[Type]:
    return type.fields if isinstance(type, StructType) else [type.element] * type.count
