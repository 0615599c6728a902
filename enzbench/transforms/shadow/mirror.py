"""Copies primal code, and repeats on shadow pointers whatever it does to pointers.

This much is common to forward mode, which adds tangents, and to the forward sweep of reverse mode.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from enzbench.analysis.kinds import Field, Kind
from enzbench.ir.builder import Builder, twin
from enzbench.ir.core import Function, Op, Origin, Region, Role, Symbol, Value
from enzbench.ir.opcodes import ALLOCATIONS, CALLS, INTEGER, PURE
from enzbench.ir.routines import ROUTINES
from enzbench.ir.types import PTR, Type
from enzbench.transforms.shadow.blocks import for_each_field
from enzbench.transforms.shadow.context import Context
from enzbench.transforms.shadow.parts import Lanes, Parts, Place


def is_sum(op: Op) -> bool:
    """Whether `op` adds to or subtracts from a float in memory, in one step."""
    return op.code == "accumulate" or (op.code == "atomicrmw" and op.attrs["operation"] in {"fadd", "fsub"})


class Mirror(ABC):
    def __init__(self, context: Context, function: Function, into: Region) -> None:
        self.context, self.function = context, function
        self.activity, self.shadows = context.activity, context.shadows
        self.b = Builder(into, Origin(function.span, Role.SHADOW))
        self.lanes = Lanes(self.b, context.request.width)
        self.role = Role.PRIMAL
        self.primal: dict[Value, Value] = {}
        self.shadow: dict[Value, Parts] = {}

    @abstractmethod
    def carries(self, value: Value) -> bool:
        """Whether `value` has a shadow in the code being generated."""

    @abstractmethod
    def call(self, op: Op) -> None:
        """Emits a call that needs a derivative of its callee."""

    @abstractmethod
    def allocate(self, op: Op, size: Value) -> Value:
        """Emits one part of the shadow of an allocation."""

    @abstractmethod
    def effect(self, op: Op) -> None:
        """Emits what any other operation does to shadows, just after its copy."""

    @abstractmethod
    def routine(self, op: Op) -> None:
        """Emits what a routine does to shadows, just after its copy."""

    def of(self, value: Value) -> Value:
        return self.primal.get(value, value)

    def parts(self, value: Value, like: Value | None = None) -> Parts:
        """The shadow of `value`, in the form that `like` has."""
        if isinstance(value, Symbol) and value.name in self.context.global_shadows:
            size = self.context.module.globals[value.name].type.size
            name = self.context.global_shadows[value.name]
            return [Symbol(PTR, name, offset=value.offset + row * size) for row in range(self.lanes.width)]
        if value in self.shadow and self.carries(value):
            return self.shadow[value]
        if value.type == PTR:
            return [self.of(value)] * len(self.part_types(like or value))
        return self.constant_shadow(self.of(value), self.activity.kinds.of(value))

    def constant_shadow(self, value: Value, kind: Kind) -> Parts:
        """The shadow of a constant: an address is its own, and a number's is zero."""
        if value.type == PTR:
            return [value] * self.lanes.width
        if Kind.POINTER not in kind:
            return [self.lanes.zero(value.type)]
        return [
            self.lanes.spread(
                self.context.bits(self.b, kind).address_in(value) if kind & Kind.REAL else value
            )
        ]

    def part_types(self, value: Value) -> list[Type]:
        if value.type == PTR:
            return [PTR] * (1 if self.shadows.is_adjacent(value) else self.lanes.width)
        return [self.lanes.type(value.type)]

    def place(self, pointer: Value) -> Place:
        parts = self.parts(pointer)
        real = None
        if self.shadows.may_be_own_shadow(pointer):
            real = self.b.compare("ne", parts[0], self.of(pointer), "has.shadow")
        private = all(target.is_local for target in self.activity.memory.pointees(pointer))
        return Place(
            parts,
            self.shadows.is_adjacent(pointer),
            real,
            self.context.request.options.atomic and not private,
        )

    def doubled(self, values: Iterable[Value], targets: Iterable[Value]) -> list[Value]:
        """`values`, each followed by its shadow if the target that it is passed to has one."""
        pairs = zip(values, targets, strict=True)
        return [
            v
            for value, to in pairs
            for v in (self.of(value), *(self.parts(value, to) if self.carries(to) else ()))
        ]

    def doubled_twins(self, values: Iterable[Value]) -> list[Value]:
        """New values for `values` and their shadows, to serve as parameters or results."""
        twins = []
        for value in values:
            twins.append(twin(value))
            if self.carries(value):
                twins += [Value(t, f"{value.name}'", variable=value.variable) for t in self.part_types(value)]
        return twins

    def bind(
        self, values: Iterable[Value], doubled: Sequence[Value], like: Iterable[Value] | None = None
    ) -> None:
        """The inverse of `doubled`."""
        values = list(values)
        rest = iter(doubled)
        for value, model in zip(values, like or values, strict=True):
            self.primal[value] = new = next(rest)
            new.name, new.variable = value.name, value.variable
            if self.carries(model):
                self.shadow[value] = [next(rest) for _ in self.part_types(model)]
                for part in self.shadow[value]:
                    part.name, part.variable = f"{value.name}'", value.variable

    def origin_of_copy(self, op: Op) -> Origin:
        is_check = op.origin.role is Role.CHECK
        return op.derive(Role.CHECK if is_check else self.role, op.origin.note if is_check else "")

    def copy(self, op: Op) -> Op:
        new = self.b.copy(op, self.primal)
        for original, copied in zip(op.walk(), new.walk(), strict=True):
            copied.origin = self.origin_of_copy(original)
        return new

    def region(self, region: Region) -> None:
        for op in region.ops:
            with self.b.at(self.origin_of_copy(op)):
                if region.never_ends:
                    self.copy(op)
                else:
                    self.op(op)

    @contextmanager
    def finishing(self, region: Region) -> Iterator[None]:
        """For emitting the end of the copy of `region`, while keeping any `unreachable` last."""
        last = [self.b.region.ops.pop()] if region.never_ends else []
        yield
        self.b.region.ops += last

    def op(self, op: Op) -> None:
        if op.regions:
            self.branch(op) if op.code == "if" else self.loop(op)
        elif op.code in CALLS:
            self.call(op) if self.context.needs_derivative(op) else self.copy(op)
        else:
            if op.code != "store" or not self.shadows.is_unwanted(op):
                self.copy(op)
            with self.b.at(op.derive(Role.SHADOW)):
                if op.code in ALLOCATIONS and self.carries(op.result):
                    self._allocation(op)
                elif op.code in PURE and self.carries(op.results[0]):
                    self.shadow[op.results[0]] = self.pure(op)
                elif op.code in ROUTINES:
                    self.routine(op)
                elif op.code not in PURE:
                    self.effect(op)

    def branch(self, op: Op) -> Op:
        sides = []
        for side in op.regions:
            with self.b.inside(Region(label=side.label)) as new:
                self.region(side)
                with self.finishing(side):
                    new.yields = self.doubled(side.yields, op.results)
            sides.append(new)
        branch = self.b.structured("if", [self.of(op.operands[0])], sides)
        self.bind(op.results, branch.results)
        return branch

    def loop(self, op: Op) -> Op:
        columns = op.carried
        models = [column.param if self.carries(column.param) else column.result for column in columns]
        initial = self.doubled((column.initial for column in columns), models)
        body = Region(self.doubled_twins(models), label=op.body.label)
        self.bind((column.param for column in columns), body.params, models)
        if op.code == "for":
            initial.insert(0, self.of(op.operands[0]))
            body.params.insert(0, twin(op.body.params[0]))
            self.primal[op.body.params[0]] = body.params[0]
        with self.b.inside(body):
            self.region(op.body)
            with self.finishing(op.body):
                body.yields = [self.of(op.body.yields[0])] if op.code == "while" else []
                body.yields += self.doubled((column.next for column in columns), models)
        loop = self.b.structured(op.code, initial, [body], **op.attrs)
        self.bind(op.results, loop.results, models)
        return loop

    def allocation_size(self, op: Op) -> Value:
        return self.b.bytes_of(op, self.of(op.operands[0]))

    def _allocation(self, op: Op) -> None:
        size = self.lanes.bytes(self.allocation_size(op), self.shadows.is_adjacent(op.result))
        self.shadow[op.result] = [self.allocate(op, size) for _ in self.part_types(op.result)]
        for part in self.shadow[op.result]:
            part.name = op.result.name + ("'ipa" if op.code == "alloca" else "'mi")
            part.variable = op.result.variable

    def pure(self, op: Op) -> Parts:
        """The shadow of an address, or of a choice between shadows."""
        b, lanes, result = self.b, self.lanes, op.results[0]
        first = op.operands[0]
        if op.code == "select":
            sides = zip(*(self.parts(side, result) for side in op.operands[1:]), strict=True)
            return [b.select(self.of(first), then, other, f"{result.name}'ipse") for then, other in sides]
        if op.code == "gep":
            adjacent, position = self.shadows.is_adjacent(result), self.of(op.operands[1])
            return lanes.gep(
                self.parts(first, result), adjacent, position, op.attrs["element"], f"{result.name}'ipg"
            )
        if op.code in {"ptrtoint", "inttoptr"}:
            rows = lanes.split(self.parts(first))
            return lanes.join([b.cast(op.code, row, result.type, f"{result.name}'ipc") for row in rows])
        if op.code not in INTEGER:
            return self.parts(first, result)
        return [self._moved(op)]

    def _moved(self, op: Op) -> Value:
        """Whatever arithmetic moves an address, its shadow stays the same distance away."""
        b, kinds = self.b, self.activity.kinds
        primal = moved = self.lanes.spread(self.of(op.result))
        zero = self.lanes.zero(op.result.type)
        for operand in filter(self.shadows.has_shadow, op.operands):
            (shadow,) = self.parts(operand)
            distance = b.op("sub", shadow, self.lanes.spread(self.of(operand)))
            if kinds.of(operand) & Kind.REAL:
                distance = b.select(b.compare("eq", shadow, zero), zero, distance)
            moved = b.op("add", moved, distance)
        if not kinds.of(op.result) & Kind.REAL:
            return moved
        # Where a float may lie, an integer such as -1 that was its own shadow would read as a derivative.
        as_constant = self.context.bits(b, kinds.of(op.result)).address_in(moved)
        return b.select(b.compare("eq", moved, primal), as_constant, moved)

    def load(self, op: Op) -> Parts:
        """Reads the shadow of what `op` has just read."""
        value, pointer = op.results[0], op.operands[0]
        unshadowed = self.constant_shadow(self.of(value), self.activity.kinds.of(value))
        if not self.shadows.has_shadow(pointer):
            return unshadowed
        place = self.place(pointer)
        ordering = {key: op.attrs[key] for key in ["ordering"] if op.code == "load" and key in op.attrs}
        loaded = self.lanes.load(place, value.type, f"{value.name}'ipl", **ordering)
        for part in loaded:
            part.variable = value.variable
        if place.real is None or value.type == PTR:
            return loaded
        return [self.b.select(place.real, loaded[0], unshadowed[0], f"{value.name}'")]

    def written_place(self, op: Op, pointer: Value) -> Place:
        """The shadow of what a store, an atomic or a copy writes; a failed `cmpxchg` writes nothing."""
        place = self.place(pointer)
        if op.code != "cmpxchg":
            return replace(place, shared=True) if op.attrs.get("contended") else place
        succeeded = self.of(op.results[1])
        return replace(
            place, real=succeeded if place.real is None else self.b.op("and", place.real, succeeded)
        )

    def mirror_constant_pointers(self, op: Op, target: Place) -> None:
        """After constant bytes were copied or set, makes each pointer among them its own shadow."""
        pointer, length = op.operands[0], self.of(op.operands[2])

        def mirror(field: Field, offset: Value) -> None:
            written = self.b.load(self.b.gep(self.of(pointer), offset), field.type)
            self.lanes.store(self.lanes.at(target, offset), self.constant_shadow(written, field.kind))

        layout = self.activity.kinds.layout([pointer], length)
        for_each_field(self.b, layout.only(Kind.POINTER), length, mirror)
