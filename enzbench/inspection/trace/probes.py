"""Copies a module, with a call to a recording function after each operation.

The recorder is native, so a run of a billion steps can be counted and searched. It keeps its
counters in a `Counters` that Python owns, and calls Python only for the steps that Python asks for.
"""

import ctypes
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from enzbench.ir.builder import Builder, constant, copy_region, index
from enzbench.ir.core import Function, Module, Op, Origin, Region, Role, Value
from enzbench.ir.opcodes import COPIES, LOOPS, PURE
from enzbench.ir.types import (
    F64,
    I1,
    I64,
    PTR,
    ArrayType,
    FloatType,
    IntType,
    StructType,
    Type,
    VectorType,
    is_float,
    scalar_of,
    shaped_like,
)

NEVER = 2**63 - 1
DERIVATIVE_ROLES = frozenset({Role.TANGENT, Role.ADJOINT})
REVERSE_ROLES = frozenset({Role.ADJOINT, Role.TAPE_READ, Role.RECOMPUTED})
# The operand that says where each operation writes.
DESTINATION = {"store": 1, "accumulate": 1, "masked_store": 1, "scatter": 1} | dict.fromkeys(
    ["atomicrmw", "cmpxchg", "memset", *COPIES], 0
)


class Counters(ctypes.Structure):
    _fields_ = (
        ("steps", ctypes.c_int64),
        ("report_from", ctypes.c_int64),  # Python is called for this step and later ones.
        ("turn", ctypes.c_int64),  # This and the next two are step numbers, or NEVER.
        ("non_finite_primal", ctypes.c_int64),
        ("non_finite_derivative", ctypes.c_int64),
        ("last_forward", ctypes.c_int64),
        ("depth", ctypes.c_int64),  # Of calls.
        ("lanes", ctypes.c_void_p),  # Where a reported step's values go, 8 bytes for each lane.
        ("report", ctypes.c_void_p),  # void (i64 probe)
    )


@dataclass(frozen=True)
class Probe:
    """One place where a step is recorded. Its operation and values belong to the original module."""

    op: Op
    function: str
    operands: tuple[Value, ...]
    results: tuple[Value, ...]
    block: Value | None  # For a write, the pointer from which its address is an offset.
    begins: bool  # An iteration or a call, rather than the operation's end.

    @cached_property
    def sweep(self) -> str | None:
        """A fused loop is the forward sweep's, although it also reverses its iterations."""
        roles = {op.origin.role for op in self.op.walk() if op.code not in ("free", "free_later")}
        if self.op.origin.role in REVERSE_ROLES and not (self.op.regions and Role.PRIMAL in roles):
            return "reverse"
        return "forward" if roles & {Role.PRIMAL, Role.TANGENT} else None

    @property
    def values(self) -> tuple[Value, ...]:
        """What is recorded, in order."""
        return (*self.operands, *self.results, *([self.block] if self.block else []))


def lane_count(type: Type) -> int:
    return type.count if isinstance(type, VectorType) else 1


def instrument(module: Module, counters: Counters) -> tuple[Module, list[Probe]]:
    instrumenter = _Instrumenter(module.copy(), ctypes.addressof(counters))
    for function in module.functions.values():
        instrumenter.add(function)
    return instrumenter.module, instrumenter.probes


def _is_step(op: Op) -> bool:
    if op.origin.role is Role.CHECK or op.code in ("gep", "freeze", "unreachable"):
        return False
    return bool(op.results) or not op.regions


def _recordable(values: Sequence[Value]) -> tuple[Value, ...]:
    return tuple(value for value in values if not isinstance(value.type, StructType | ArrayType))


def _block_written_by(op: Op) -> Value | None:
    if op.code not in DESTINATION:
        return None
    pointer = op.operands[DESTINATION[op.code]]
    while pointer.op is not None and pointer.op.code == "gep":
        pointer = pointer.op.operands[0]
    return pointer


def _values_that_count(function: Function) -> set[Value]:
    """Those that get somewhere without passing a `select`, which may throw away a NaN that did no harm."""
    ops = list(function.body.walk())
    counting = {value for op in ops for region in op.regions for value in region.yields}
    counting.update(function.body.yields)
    for op in reversed(ops):
        passes_on = op.code not in ("select", "fcmp") and not counting.isdisjoint(op.results)
        if passes_on or op.code not in PURE:
            counting.update(op.operands)
    return counting


class _Instrumenter:
    def __init__(self, module: Module, counters: int) -> None:
        self.module, self.counters = module, counters
        self.probes: list[Probe] = []
        self.copies: dict[Value, Value] = {}
        self.counting: set[Value] = set()
        self.recorders: dict[object, str] = {}

    def add(self, function: Function) -> None:
        body = copy_region(function.body, self.copies)
        self.counting = _values_that_count(function)
        self._probe_region(function.name, function.body, body)
        self.module.functions[function.name] = Function(function.name, body, function.span, {"noinline"})

    def _probe_region(self, function: str, original: Region, copy: Region, loop: Op | None = None) -> None:
        pairs, copy.ops = zip(original.ops, copy.ops, strict=True), []
        b = Builder(copy, Origin(role=Role.CHECK))
        if loop is not None:
            self._record(b, Probe(loop, function, (), _recordable(original.params), None, True))
        for op, twin in pairs:
            descends = op.attrs.get("callee") in self.module.functions and not original.never_ends
            if descends and _is_step(op):
                self._record(b, Probe(op, function, _recordable(op.operands), (), None, True))
            if descends:
                self._descend(b, 1)
            copy.ops.append(twin)
            if descends:
                self._descend(b, -1)
            if op.origin.role is not Role.CHECK:
                for inner, inner_copy in zip(op.regions, twin.regions, strict=True):
                    self._probe_region(function, inner, inner_copy, op if op.code in LOOPS else None)
            if _is_step(op) and not original.never_ends:
                operands, results = _recordable(op.operands), _recordable(op.results)
                self._record(b, Probe(op, function, operands, results, _block_written_by(op), False))

    def _record(self, b: Builder, probe: Probe) -> None:
        values = [self.copies.get(value, value) for value in probe.values]
        computed = () if probe.op.regions else probe.results
        watched = [
            self.copies[value] for value in computed if is_float(value.type) and value in self.counting
        ]
        if probe.op.code == "accumulate":
            watched = [b.load(values[1], values[0].type, align=1)]
        role = probe.op.origin.role
        key = (
            tuple(value.type for value in values),
            tuple(value.type for value in watched),
            role,
            probe.sweep,
        )
        if key not in self.recorders:
            self.recorders[key] = self._define_recorder(*key)
        b.call(self.recorders[key], [index(len(self.probes)), *values, *watched], [])
        self.probes.append(probe)

    def _define(self, name: str, types: Sequence[Type]) -> tuple[Function, Builder]:
        body = Region([Value(type) for type in types])
        function = Function(self.module.unused_name(name), body, attrs={"noinline"})
        self.module.functions[function.name] = function
        return function, Builder(body, Origin(role=Role.CHECK))

    def _counter(self, b: Builder, name: str) -> Value:
        return b.cast("inttoptr", index(self.counters + getattr(Counters, name).offset), PTR)

    def _keep(self, b: Builder, extreme: str, name: str, candidate: Value) -> None:
        counter = self._counter(b, name)
        b.store(b.op("intrinsic", b.load(counter, I64), candidate, function=extreme), counter)

    def _descend(self, b: Builder, levels: int) -> None:
        depth = self._counter(b, "depth")
        b.store(b.add(b.load(depth, I64), index(levels)), depth)

    def _define_recorder(
        self, recorded: tuple[Type, ...], watched: tuple[Type, ...], role: Role, sweep: str | None
    ) -> str:
        """record(probe, *recorded values, *values to watch for NaN and infinity)."""
        function, b = self._define("trace.record", [I64, *recorded, *watched])
        probe, *values = (b.op("freeze", param) for param in function.params)
        number = b.load(self._counter(b, "steps"), I64)
        if sweep:
            self._keep(b, *(("smin", "turn") if sweep == "reverse" else ("smax", "last_forward")), number)
        for value in values[len(recorded) :]:
            first = "non_finite_derivative" if role in DERIVATIVE_ROLES else "non_finite_primal"
            self._keep(b, "smin", first, b.select(_is_non_finite(b, value), number, index(NEVER)))

        def report() -> None:
            lanes = b.load(self._counter(b, "lanes"), PTR)
            for value in values[: len(recorded)]:
                b.store(_widened(b, value), lanes, align=8)
                lanes = b.gep(lanes, index(lane_count(value.type)), I64)
            b.emit("call_indirect", [b.load(self._counter(b, "report"), PTR), probe])

        b.if_(b.compare("sge", number, b.load(self._counter(b, "report_from"), I64)), report)
        b.store(b.add(number, index(1)), self._counter(b, "steps"))
        return function.name


def _is_non_finite(b: Builder, value: Value) -> Value:
    magnitude = b.op("math", value, function="fabs")
    lanes = b.compare("ueq", magnitude, constant(value.type, float("inf")))
    if lanes.type == I1:
        return lanes
    bits = b.cast("bitcast", lanes, IntType(lane_count(lanes.type)))
    return b.compare("ne", bits, constant(bits.type, 0))


def _widened(b: Builder, value: Value) -> Value:
    """Each lane as a double or an i64."""
    match scalar_of(value.type):
        case FloatType(bits=bits):
            return b.cast("fpext" if bits < 64 else "fptrunc", value, shaped_like(value.type, F64))
        case IntType(bits=bits):
            code = "zext" if bits == 1 else "sext" if bits < 64 else "trunc"
        case _:
            code = "ptrtoint"
    return b.cast(code, value, shaped_like(value.type, I64))
