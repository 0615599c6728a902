"""Writes the small functions that adapt one calling convention to another."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

from enzbench.frontends.llvm.listing import FunctionText, Listing
from enzbench.frontends.llvm.syntax import Operand, spelled, split
from enzbench.ir.failure import RAISE, Site
from enzbench.ir.types import I1, I8, I64, FloatType, IntType, Type


def joined_type(types: Sequence[object]) -> str:
    """The return type of a flat function with these results."""
    if len(types) < 2:
        return str(types[0]) if types else "void"
    return "{ " + ", ".join(map(str, types)) + " }"


def zero(type: Type) -> Operand:
    return Operand(str(type), "zeroinitializer")


class Glue:
    """The body of a new function. Memory is its common currency: the optimiser removes all of it."""

    def __init__(self, listing: Listing, name: str, like: FunctionText | None = None) -> None:
        """With `like`, it stands at that function's line. Without, it is inlined and takes its caller's."""
        self.listing = listing
        self.name = listing.unused_name(name)
        listing.declare(f"void @{spelled(self.name)}()")  # Holds the name until the body is complete.
        self.params: list[Operand] = []
        self._lines: list[str] = []
        self._slots: list[str] = []
        self._names: set[str] = set()
        self._inlined = like is None
        self._scope = self._location = ""
        if like and "unit" in (model := listing.attached(like.suffix)).fields:
            self._stand_at(model.fields)

    def _stand_at(self, model: Mapping[str, str]) -> None:
        keys = ("name", "file", "line", "type", "unit")
        kept = ", ".join(f"{key}: {model[key]}" for key in keys if key in model)
        scope = self.listing.add_node(f"distinct !DISubprogram({kept}, spFlags: DISPFlagDefinition)")
        location = self.listing.add_node(f"!DILocation(line: {model.get('line', 0)}, scope: {scope})")
        self._scope, self._location = f" !dbg {scope}", f", !dbg {location}"

    def _fresh(self, wanted: str) -> str:
        name = wanted = wanted if wanted and not wanted.isdigit() else f"v{wanted}"
        while name in self._names:
            name = f"{wanted}.{len(self._names)}" if name == wanted else f"{name}_"
        self._names.add(name)
        return f"%{spelled(name)}"

    def param(self, type: Type | str, name: str = "", attributes: Sequence[str] = ()) -> Operand:
        self.params.append(Operand(str(type), self._fresh(name), tuple(attributes)))
        return Operand(str(type), self.params[-1].value)

    def do(self, instruction: str) -> None:
        self._lines.append(f"  {instruction}{self._location}")

    def value(self, type: Type | str, instruction: str, name: str = "") -> Operand:
        result = Operand(str(type), self._fresh(name))
        self.do(f"{result.value} = {instruction}")
        return result

    def label(self, wanted: str) -> str:
        return self._fresh(wanted)

    def start(self, label: str) -> None:
        self._lines.append(f"{label[1:]}:")

    @contextmanager
    def when(self, condition: Operand, then_go_to: str | None = None) -> Iterator[None]:
        """What is written inside runs if the condition holds. It then jumps, or else must not end."""
        then, otherwise = self.label("then"), self.label("otherwise")
        self.do(f"br {condition}, label {then}, label {otherwise}")
        self.start(then)
        yield
        self.do(f"br label {then_go_to}" if then_go_to else "unreachable")
        self.start(otherwise)

    def slot(self, size: int, name: str = "slot") -> Operand:
        """Stack memory, rounded up so that whole registers fit."""
        slot = Operand("ptr", self._fresh(name))
        self._slots.append(f"  {slot.value} = alloca [{max(1, -(-size // 8))} x i64], align 16")
        return slot

    def offset(self, pointer: Operand, bytes: int | str) -> Operand:
        return self.value("ptr", f"getelementptr i8, {pointer}, i64 {bytes}", "field") if bytes else pointer

    def load(self, type: Type | str, pointer: Operand, offset: int = 0, name: str = "") -> Operand:
        if str(type) == str(I1):  # C keeps a bool in a byte.
            return self.convert(self.load(I8, pointer, offset), I1)
        return self.value(type, f"load {type}, {self.offset(pointer, offset)}, align 1", name)

    def store(self, value: Operand, pointer: Operand, offset: int = 0) -> None:
        stored = self.convert(value, I8) if value.type == str(I1) else value
        self.do(f"store {stored}, {self.offset(pointer, offset)}, align 1")

    def convert(self, value: Operand, type: Type, signed: bool = True) -> Operand:
        """C's conversion between numbers, or of an integer to a pointer."""
        have = self.listing.type(value.type)
        if have == type:
            return value
        if isinstance(have, FloatType) and isinstance(type, FloatType):
            code = "fpext" if type.bits > have.bits else "fptrunc"
        elif isinstance(have, IntType) and type == I1:
            return self.value(I1, f"icmp ne {value}, 0")
        elif isinstance(have, IntType) and isinstance(type, IntType):
            code = "trunc" if type.bits < have.bits else "sext" if signed and have != I1 else "zext"
        else:
            code = "sitofp" if isinstance(type, FloatType) else "inttoptr"
        return self.value(type, f"{code} {value} to {type}")

    def take_apart(self, whole: Operand) -> list[Operand]:
        """The scalars of an aggregate or a vector."""
        members = self._members(whole.type)
        if members is None:
            return [whole]
        parts = (self.value(type, f"extract{kind} {whole}, {index}") for kind, index, type in members)
        return [leaf for part in parts for leaf in self.take_apart(part)]

    def put_together(self, type: str, leaves: Iterator[Operand]) -> Operand:
        members, whole = self._members(type), Operand(type, "poison")
        if members is None:
            return next(leaves)
        for kind, index, member in members:
            whole = self.value(type, f"insert{kind} {whole}, {self.put_together(member, leaves)}, {index}")
        return whole

    def _members(self, type: str) -> list[tuple[str, str, str]] | None:
        """How to name each: the kind of instruction, the index and the type. None for a scalar."""
        type = self.listing.types.get(type, type)
        if sequence := re.fullmatch(r"([\[<])(\d+) x (.*)[\]>]", type):
            kind, prefix = ("value", "") if sequence[1] == "[" else ("element", "i32 ")
            return [(kind, f"{prefix}{at}", sequence[3]) for at in range(int(sequence[2]))]
        if "{" in type:
            return [("value", str(at), field) for at, field in enumerate(split(type.partition("{")[2]))]
        return None

    def call(
        self, type: str, callee: str, operands: Sequence[Operand], convention: str = "", attributes: str = ""
    ) -> Operand | None:
        arguments = ", ".join(map(str, operands))
        text = f"call {convention}{type} @{spelled(callee)}({arguments}) {attributes}".rstrip()
        if type == "void":
            self.do(text)
            return None
        return self.value(type, text, "result")

    def call_flat(self, types: Sequence[Type], callee: str, operands: Sequence[Operand]) -> list[Operand]:
        result = self.call(joined_type(types), callee, operands)
        return self.take_apart(result) if result else []

    def forward_to(self, function: FunctionText, callee: str = "") -> str:
        """Finishes as a function that only calls another, with the signature of `function`."""
        operands = [
            replace(each, value=self.param(each.type, "x", each.attributes).value) for each in function.params
        ]
        result = self.call(function.result, callee or function.name, operands)
        return self.finish(self.return_flat([result] if result else []))

    def fail(self, site: Site) -> None:
        self.listing.declare(f"void @{RAISE.name}(ptr, i64, i64) noreturn")
        self.call(
            "void", RAISE.name, [Operand("ptr", self.listing.add_string(site.encode())), zero(I64), zero(I64)]
        )

    def return_flat(self, values: Sequence[Operand]) -> str:
        """Returns the values, and tells the function's type."""
        type = joined_type([value.type for value in values])
        self.do(f"ret {self.put_together(type, iter(values))}" if values else "ret void")
        return type

    def finish(self, type: str, linkage: str = "internal", attributes: str = "") -> str:
        attributes = attributes or ("alwaysinline" if self._inlined else "")
        parameters = ", ".join(map(str, self.params))
        body = [f"{self.label('entry')[1:]}:", *self._slots, *self._lines]
        function = FunctionText(self.name, f"{linkage} {type} ".lstrip(), parameters, self._scope, body)
        if attributes:
            self.listing.set_attributes(function, attributes)
        self.listing.functions[self.name] = function
        return self.name
