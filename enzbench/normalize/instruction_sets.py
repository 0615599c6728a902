"""How a processor's own intrinsics become portable operations on each lane."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from enzbench.ir.builder import Builder, constant
from enzbench.ir.core import Op, Value
from enzbench.ir.types import StructType, Type, VectorType, scalar_of

Lanes = list[Value]
Lowering = Callable[..., Lanes]  # Takes the call, and the groups of its pattern.


@dataclass(frozen=True)
class LaneCall:
    """One call, with each operand as its lanes. A scalar is one lane."""

    b: Builder
    name: str
    op: Op
    operands: list[Lanes]

    @property
    def whole(self) -> Type:
        """Of the result, or of each result if it is a struct."""
        type = self.op.result.type
        return type.fields[0] if isinstance(type, StructType) else type

    @property
    def type(self) -> Type:
        """Of a lane of the result."""
        return scalar_of(self.whole)

    @property
    def count(self) -> int:
        return self.whole.count if isinstance(self.whole, VectorType) else 1

    def math(self, function: str, *operands: Value) -> Value:
        return self.b.op("math", *operands, function=function)

    def result(self, lanes: Lanes) -> Value | None:
        """Any lanes that are missing are zero."""
        type = self.op.result.type if self.op.results else None
        if isinstance(type, VectorType):
            return self.b.vector(lanes + [constant(self.type, 0)] * (self.count - len(lanes)))
        if not isinstance(type, StructType):
            return lanes[0] if lanes else None
        struct: Value = constant(type, 0)
        for k in range(len(type.fields)):
            vector = self.b.vector(lanes[k * self.count : (k + 1) * self.count])
            struct = self.b.op("insertvalue", struct, vector, type=type, indices=(k,))
        return struct


class InstructionSet:
    def __init__(self, prefix: str, kind: type[LaneCall] = LaneCall) -> None:
        self._prefix, self._kind = prefix, kind
        self._lowerings: dict[str, Lowering] = {}

    def lowers(self, pattern: str) -> Callable[[Lowering], Lowering]:
        """Registers a lowering for the intrinsics whose names, after the prefix, begin so."""
        return lambda lowering: self._lowerings.setdefault(pattern, lowering)

    def lowering(self, callee: str) -> Callable[..., Value | None] | None:
        """How to replace a call of `callee`, in the form that `library.py` asks for."""
        name = re.sub(self._prefix, "", callee)
        for pattern, lowering in self._lowerings.items() if name != callee else ():
            if found := re.match(pattern, name):
                return partial(self._lower, name, lowering, found.groups())
        return None

    def _lower(
        self, name: str, lowering: Lowering, groups: Sequence[str], b: Builder, op: Op, *values: Value
    ) -> Value | None:
        operands = [
            [b.lane(each, k) for k in range(each.type.count)] if isinstance(each.type, VectorType) else [each]
            for each in values
        ]
        call = self._kind(b, name, op, operands)
        return call.result(lowering(call, *groups))
