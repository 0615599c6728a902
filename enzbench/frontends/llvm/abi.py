"""From source arguments to IR parameters and back.

C's calling convention splits a small struct into registers, packs two floats into a vector, copies a
large struct to memory, returns one through a hidden pointer, and drops an empty one. Users think of
source arguments, and the engine of scalars (*leaves*), so every crossing goes through this map.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from enzbench.frontends.llvm.glue import Glue
from enzbench.frontends.signature import Argument, Record, Scalar, Shape, Signature, Static
from enzbench.ir.core import Value
from enzbench.ir.reader.listed import FunctionText
from enzbench.ir.reader.listing import Listing
from enzbench.ir.reader.syntax import Operand
from enzbench.ir.types import PTR, Type, round_up
from enzbench.ir.types import leaves as leaves_of

REGISTER = 8
MAX_LEAVES = 4096


@dataclass(frozen=True)
class SourceType:
    shape: Shape
    declared: str
    size: int
    offsets: tuple[int, ...] = (0,)  # Of each leaf, in memory.
    in_memory: bool = False  # A C++ class with a constructor or destructor, which must have an address.

    @property
    def leaves(self) -> tuple[Type, ...]:
        return self.shape.leaves

    def load(self, glue: Glue, pointer: Value) -> list[Value]:
        return [glue.read(type, pointer, at) for type, at in zip(self.leaves, self.offsets, strict=True)]

    def store(self, glue: Glue, leaves: Sequence[Value], pointer: Value) -> None:
        for leaf, at in zip(leaves, self.offsets, strict=True):
            glue.write(leaf, pointer, at)


VOID = SourceType(Static(None), "void", 0, ())


def leaf_names(name: str, shape: Shape) -> list[str]:
    if not isinstance(shape, Record):
        return [name] * len(shape.leaves)
    names = shape.names or map(str, range(len(shape.fields)))
    return [
        leaf
        for key, field in zip(names, shape.fields, strict=True)
        for leaf in leaf_names(f"{name}.{key}", field)
    ]


@dataclass(frozen=True)
class Passed:
    """One source argument or result, and the IR operands that carry it."""

    name: str
    type: SourceType
    parts: tuple[Operand, ...]
    indirect: bool = False  # The only part points to it.

    @property
    def is_flat(self) -> bool:
        return not self.indirect and tuple(part.type for part in self.parts) == self.type.leaves

    @property
    def passing(self) -> str:
        if self.indirect:
            if self.parts[0].pointee("sret"):
                return "written through a hidden pointer (sret)"
            return (
                "copied to the stack (byval)" if self.parts[0].pointee("byval") else "as a pointer to a copy"
            )
        types = ", ".join(str(part.type) for part in self.parts)
        if not isinstance(self.type.shape, Record):
            return f"as {types}" if types else ""
        if len(self.parts) > 1:
            return f"split into {len(self.parts)} registers: {types}"
        if types.startswith("{"):
            return f"returned in registers: {types[2:-2]}"
        return f"packed as {types}" if types else "empty, so not passed at all"

    @property
    def argument(self) -> Argument:
        return Argument(self.name, self.type.shape, self.type.declared, self.passing)

    def leaves(self, glue: Glue) -> list[Value]:
        """Its leaves, if its parts are values of `glue`."""
        return self.unpack(glue, [part.value for part in self.parts])

    def unpack(self, glue: Glue, parts: Sequence[Value]) -> list[Value]:
        """Its leaves, from values of its parts."""
        if self._has_own_leaves():
            return [leaf for part in parts for leaf in glue.take_apart(part)]
        if self.indirect:
            return self.type.load(glue, parts[0])
        if not isinstance(self.type.shape, Record):
            unsigned = isinstance(self.type.shape, Scalar) and self.type.shape.dtype.kind == "u"
            return [glue.convert(parts[0], self.type.leaves[0], signed=not unsigned)]
        slot = glue.slot(self.type.size, self.name)
        for part, offset in zip(parts, self._offsets(), strict=True):
            glue.write(part, slot, offset)
        return self.type.load(glue, slot)

    def pack(self, glue: Glue, leaves: Sequence[Value]) -> list[Value]:
        """Values of its parts, from its leaves."""
        if self._has_own_leaves():
            remaining = iter(leaves)
            return [glue.put_together(part.type, remaining) for part in self.parts]
        if not isinstance(self.type.shape, Record):
            return [glue.convert(leaves[0], self.parts[0].type)]
        slot = glue.slot(self.type.size, self.name)
        self.type.store(glue, leaves, slot)
        if self.indirect:
            return [slot]
        offsets = self._offsets()
        return [glue.read(part.type, slot, at) for part, at in zip(self.parts, offsets, strict=True)]

    def _has_own_leaves(self) -> bool:
        """Otherwise the ABI has merged or moved them, and the way between is through memory."""
        found = tuple(leaf for part in self.parts for _, leaf in leaves_of(part.type))
        return not self.indirect and found == self.type.leaves

    def _offsets(self) -> list[int]:
        sizes = [round_up(part.type.size, REGISTER) for part in self.parts]
        return [sum(sizes[:at]) for at in range(len(sizes))]


def claim(name: str, type: SourceType, operands: Sequence[Operand], *, even_if_empty: bool) -> Passed:
    """The argument that the first few of `operands` carry."""
    if not type.leaves and not type.in_memory:
        return Passed(name, type, tuple(operands[:1] if even_if_empty else ()))
    if not isinstance(type.shape, Record) or not operands:
        return Passed(name, type, tuple(operands[:1]))
    too_large = type.size > 2 * REGISTER and operands[0].type == PTR
    # Windows passes a pointer to a copy unless the size is 1, 2, 4 or 8. Clang says that the copy then dies.
    is_copied = operands[0].pointee("byval") or "dead_on_return" in operands[0].marks
    if type.in_memory or too_large or is_copied:
        return Passed(name, type, (operands[0],), indirect=True)
    count, covered = 0, 0
    while count < len(operands) and covered <= type.offsets[-1]:
        covered += round_up(operands[count].type.size, REGISTER)
        count += 1
    return Passed(name, type, tuple(operands[:count]))


@dataclass(frozen=True)
class Prototype:
    """A function's source signature, laid over its IR signature."""

    symbol: str
    name: str  # What the user calls it.
    arguments: tuple[Passed, ...]
    result: Passed

    @classmethod
    def match(
        cls,
        function: FunctionText,
        name: str,
        arguments: Sequence[tuple[str, SourceType]],
        result: SourceType,
    ) -> "Prototype | None":
        """None if the source types do not account for exactly the function's parameters."""
        params = function.params
        if params and params[0].pointee("sret"):
            returned = Passed("return", result, (params.pop(0),), indirect=True)
        else:
            returned = Passed("return", result, tuple(Operand(Value(type)) for type in function.results))
        for even_if_empty in (False, True):  # On AArch64 Linux and Windows, an empty class takes a register.
            left, passed = params, []
            for argument, type in arguments:
                passed.append(claim(argument, type, left, even_if_empty=even_if_empty))
                left = left[len(passed[-1].parts) :]
            if not left and all(each.parts or not each.type.leaves for each in passed):
                return cls(function.name, name, tuple(passed), returned)
        return None

    @property
    def signature(self) -> Signature:
        return Signature(tuple(passed.argument for passed in self.arguments), self.result.argument)

    @property
    def is_flat(self) -> bool:
        return all(passed.is_flat for passed in [*self.arguments, self.result])

    def __str__(self) -> str:
        arguments = (f"{each.type.declared} {each.name}".replace("* ", "*") for each in self.arguments)
        return f"{self.result.type.declared} {self.name}({', '.join(arguments)})"

    def flat_params(self, glue: Glue) -> list[list[Value]]:
        """Gives `glue` a parameter for each leaf of each argument."""
        return [
            [
                glue.param(*leaf)
                for leaf in zip(each.type.leaves, leaf_names(each.name, each.type.shape), strict=True)
            ]
            for each in self.arguments
        ]

    def call(self, glue: Glue, arguments: Sequence[Sequence[Value]], attributes: str = "") -> list[Value]:
        """Calls the function with the leaves of each argument, and gives the leaves of its result."""
        function = glue.listing.functions[self.symbol]
        hidden = [glue.slot(self.result.type.size, "returned")] if self.result.indirect else []
        values = hidden + [
            part
            for each, leaves in zip(self.arguments, arguments, strict=True)
            for part in each.pack(glue, leaves)
        ]
        return self.result.unpack(glue, glue.call_listed(function, values, attributes) or hidden)


def flat_version(listing: Listing, prototype: Prototype) -> str:
    """A function that does the same with a flat signature: the function itself, if it has one."""
    if prototype.is_flat:
        return prototype.symbol
    name = f"{prototype.symbol}.flat"
    if name not in listing.functions:
        glue = Glue(listing, name, like=listing.functions[prototype.symbol])
        results = prototype.call(glue, prototype.flat_params(glue), inlining(listing, prototype))
        glue.finish(results)
    return name


def inlining(listing: Listing, prototype: Prototype) -> str:
    """The attribute with which a wrapper calls. A weak function has a custom rule, so its call must stay."""
    return "" if listing.functions[prototype.symbol].linkage == "weak" else "alwaysinline"
