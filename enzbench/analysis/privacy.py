"""Which memory is private to one call of a function, and how regularly it is accessed.

The batcher changes the layout of such memory, so it must know every pointer to it. Steensgaard's analysis
(1996) gives that: pointers that ever meet are in one *family*, and so are those stored in one family.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import gcd

from enzbench.ir.builder import number_in
from enzbench.ir.core import Function, Op, Symbol, Value
from enzbench.ir.opcodes import ALLOCATIONS
from enzbench.ir.types import I64, PTR

_PLAIN_SIZES = (1, 2, 4, 8)


@dataclass(eq=False)
class Family:
    allocations: list[Op] = field(default_factory=list)
    public: bool = False  # Some of its memory is the caller's, or code that we cannot see may reach it.
    cell: int = 1  # The bytes of its largest access.
    step: int = 0  # Every offset into it is a multiple of this.
    irregular: bool = False  # It is accessed by other means than plain loads and stores.
    contents: Family | None = None
    merged_into: Family | None = None

    @property
    def is_cells(self) -> bool:
        """Whether it is a private array of equal cells, which could therefore lie anywhere."""
        return not (self.public or self.irregular or self.step % self.cell)


def factor_of(value: Value, depth: int = 6) -> int:
    """A number that `value` is always a multiple of."""
    number, op = number_in(value), value.op
    if number is not None:
        return abs(int(number))
    code = op.attrs.get("function", op.code) if op and depth else ""
    if op is None or code not in (
        "add",
        "sub",
        "mul",
        "shl",
        "select",
        "smul.with.overflow",
        "umul.with.overflow",
    ):
        return 1
    left, right = (factor_of(operand, depth - 1) for operand in op.operands[-2:])
    if code == "shl":
        return left << int(number_in(op.operands[1]) or 0) % 64
    return left * right if "mul" in code else gcd(left, right)


def flows_in(op: Op, functions: Mapping[str, Function]) -> list[tuple[Value, Value]]:
    """The values that a branch, a loop or a call of one of `functions` passes on, each with its receiver."""
    if op.code == "if":
        return [pair for side in op.regions for pair in zip(side.yields, op.results, strict=True)]
    if op.regions:
        return [
            pair
            for c in op.carried
            for pair in ((c.initial, c.param), (c.next, c.param), (c.param, c.result))
        ]
    if callee := functions.get(op.attrs.get("callee", "")):
        return [
            *zip(op.operands, callee.params, strict=True),
            *zip(callee.body.yields, op.results, strict=True),
        ]
    return []


class Families:
    """Of the pointers in `functions`, which start with the entry. An i64 may be a pointer being copied."""

    def __init__(self, functions: Mapping[str, Function]) -> None:
        self._families: dict[Value, Family] = {}
        self._public = Family(public=True)
        self._public.contents = self._public
        entry = next(iter(functions.values()))
        self._publish(*(value for value in (*entry.params, *entry.body.yields) if value.type == PTR))
        for function in functions.values():
            for op in function.body.walk():
                self._visit(op, functions)

    def of(self, value: Value) -> Family:
        if isinstance(value, Symbol):
            return _root(self._public)
        return _root(self._families.setdefault(value, Family()) if type(value) is Value else Family())

    def _visit(self, op: Op, functions: Mapping[str, Function]) -> None:
        operands = op.operands
        if op.regions or op.attrs.get("callee") in functions:
            for pair in flows_in(op, functions):
                self._meet(*pair)
        elif op.code in ("load", "store", "accumulate"):
            self._access(op, operands[-1], (op.results or operands)[0])
        elif op.code == "gep":
            self._meet(operands[0], op.result)
            family = self.of(op.result)
            family.step = gcd(family.step, factor_of(operands[1]) * op.attrs["element"].size)
        elif op.code in ("select", "freeze"):
            for value in operands[-2:]:
                self._meet(value, op.result)
        elif op.code == "icmp":
            if operands[0].type == PTR:
                self._meet(*operands)
        elif op.code in ("memcpy", "memmove", "memset", "realloc", "block_size"):
            self._bulk([value for value in (*operands, *op.results) if value.type == PTR])
            if op.code == "realloc":
                self._meet(operands[0], op.result)
        elif op.code not in {*ALLOCATIONS, "free", "free_later"}:
            converts = op.code in ("ptrtoint", "inttoptr", "atomicrmw", "cmpxchg")
            self._publish(*(value for value in (*operands, *op.results) if converts or value.type == PTR))
        if op.code in ALLOCATIONS:
            self.of(op.result).allocations.append(op)

    def _access(self, op: Op, pointer: Value, value: Value) -> None:
        family, size = self.of(pointer), value.type.size
        family.cell = max(family.cell, size)
        family.irregular |= size not in _PLAIN_SIZES or bool(op.attrs.keys() & {"ordering", "volatile"})
        if value.type in (PTR, I64):
            _merge(_contents(family), self.of(value))

    def _bulk(self, pointers: list[Value]) -> None:
        for pointer in pointers:
            self.of(pointer).irregular = True
            _merge(_contents(self.of(pointer)), _contents(self.of(pointers[0])))

    def _meet(self, a: Value, b: Value) -> None:
        if a.type in (PTR, I64):
            _merge(self.of(a), self.of(b))

    def _publish(self, *values: Value) -> None:
        for value in values:
            _merge(self._public, self.of(value))


def _root(family: Family) -> Family:
    while family.merged_into:
        family.merged_into = family.merged_into.merged_into or family.merged_into
        family = family.merged_into
    return family


def _contents(family: Family) -> Family:
    family.contents = family.contents or Family()
    return family.contents


def _merge(a: Family, b: Family) -> None:
    while (a := _root(a)) is not (b := _root(b)):
        b.merged_into = a
        a.allocations += b.allocations
        a.public, a.irregular = a.public or b.public, a.irregular or b.irregular
        a.cell, a.step = max(a.cell, b.cell), gcd(a.step, b.step)
        if not (a.contents and b.contents):
            a.contents = a.contents or b.contents
            return
        a, b = a.contents, b.contents
