"""Adjoints of memory. A read adds to a shadow cell; a write takes what has gathered there and leaves zero."""

from enzbench.analysis.kinds import Field, Kind, Layout
from enzbench.ir.core import Op, Value
from enzbench.ir.opcodes import COPIES
from enzbench.ir.types import F32, F64, I32, I64, Type, is_float
from enzbench.transforms.reverse.sweep import ForwardSweep
from enzbench.transforms.shadow.blocks import for_each_field
from enzbench.transforms.shadow.parts import Place

_FLOATS: dict[tuple[Kind, Type], Type] = {(Kind.DOUBLE, I64): F64, (Kind.FLOAT, I32): F32}


class AdjointMemory:
    def __init__(self, sweep: ForwardSweep) -> None:
        self.sweep, self.b, self.lanes = sweep, sweep.b, sweep.lanes

    def give(self, place: Place, amount: Value, type: Type, kind: Kind) -> None:
        lanes = self.lanes

        if place.shared and (exact := _FLOATS.get((kind & Kind.REAL, type))):
            amount, type = self.b.cast("bitcast", amount, lanes.type(exact)), exact

        def add_bits() -> None:
            lanes.store(
                place, [self.sweep.context.add_bits(self.b, lanes.load(place, type)[0], amount, kind)]
            )

        lanes.if_real(place, (lambda: lanes.accumulate(place, amount)) if is_float(type) else add_bits)

    def take(self, place: Place, type: Type, kind: Kind, name: str = "") -> Value:
        lanes, zero = self.lanes, [self.lanes.zero(type)]

        def take_unless_address() -> list[Value]:
            (bits,) = lanes.load(place, type)
            address = self.sweep.context.bits(self.b, kind).address_in(bits)
            lanes.store(place, [address])
            return [self.b.op("xor", bits, address, name=name)]

        if Kind.POINTER in kind and type == I64:
            return lanes.if_real(place, take_unless_address, lambda: zero)[0]
        return lanes.if_real(place, lambda: lanes.exchange(place, zero, type, name), lambda: zero)[0]

    def peek(self, place: Place, type: Type) -> Value:
        lanes = self.lanes
        ordering = {"ordering": "monotonic"} if place.shared else {}
        return lanes.if_real(place, lambda: lanes.load(place, type, **ordering), lambda: [lanes.zero(type)])[
            0
        ]

    def clear(self, place: Place, layout: Layout, length: Value) -> None:
        """Zeroes the adjoints in a block, and leaves its shadow pointers alone."""

        def clear_field(field: Field, offset: Value) -> None:
            self.take(self.lanes.at(place, offset), field.type, field.kind)

        if not layout.only(Kind.POINTER).fields and not place.shared:
            self.lanes.if_real(place, lambda: self.lanes.clear(place, length))
        else:
            for_each_field(self.b, layout.only(Kind.REAL), length, clear_field)

    def write_block(self, op: Op) -> None:
        """The adjoint of `memcpy`, `memmove` or `memset`."""
        sweep = self.sweep
        pointers, length = op.operands[: 1 + (op.code in COPIES)], sweep.of(op.operands[2])
        layout = sweep.activity.kinds.layout(pointers, op.operands[2])
        target = sweep.place(pointers[0])
        if op not in sweep.activity.active_ops:
            self.clear(target, layout, length)
            return
        source = sweep.place(pointers[1])

        def move(field: Field, offset: Value) -> None:
            amount = self.take(self.lanes.at(target, offset), field.type, field.kind)
            self.give(self.lanes.at(source, offset), amount, field.type, field.kind)

        def move_all(descending: bool) -> None:
            for_each_field(self.b, layout.only(Kind.REAL), length, move, descending)

        if op.code == "memcpy":
            move_all(descending=False)
        else:
            # Against the order of the copy itself, so that no adjoint is moved twice where the two overlap.
            downwards = self.b.compare("ult", sweep.of(pointers[0]), sweep.of(pointers[1]))
            self.b.if_(downwards, lambda: move_all(descending=True), lambda: move_all(descending=False))
