"""How much work a parallel loop is, as far as can be told when it begins. That decides how it is cut."""

from functools import reduce

from enzbench.analysis.invariants import Invariants
from enzbench.ir.builder import Builder, constant, index
from enzbench.ir.core import Module, Op, Region, Value
from enzbench.ir.opcodes import COPIES, LOOPS
from enzbench.ir.parallel import ops_under
from enzbench.ir.references import called_from
from enzbench.ir.routines import ROUTINES
from enzbench.ir.types import F64
from enzbench.plan.costs import cost_of

# Too few threads for a long loop would cost far more than too many for a short one.
_UNKNOWN_TRIPS = 10_000.0


def is_uneven(loop: Op, module: Module) -> bool:
    """Whether some iterations may take much longer than others."""
    fixed = Invariants.of(loop)
    inner = (op for op in ops_under(loop, module) if op.code in LOOPS)
    return any(op.code == "while" or not fixed.holds(op.operands[0]) for op in inner)


def work_of(b: Builder, loop: Op, module: Module) -> Value:
    """Emits an estimate, as a double, in the units of `plan/costs.py`."""
    return _Estimate(b, loop, module).of_op(loop)


class _Estimate:
    def __init__(self, b: Builder, loop: Op, module: Module) -> None:
        self.b, self.module = b, module
        self.halfway: dict[Value, Value] = {}  # Each counter stands at the middle of its range.
        self.known = Invariants.of(loop, *(op.counter for op in loop.walk() if op.code == "for"))

    def of_region(self, region: Region) -> Value:
        ops = [] if region.never_ends else region.ops
        long = [op for op in ops if _may_be_long(op)]
        short: Value = constant(F64, 1 + sum(cost_of(op) for op in ops if op not in long))
        return reduce(lambda total, op: self.b.op("fadd", total, self.of_op(op)), long, short)

    def of_op(self, op: Op) -> Value:
        b = self.b
        if op.code == "if":
            return b.op("math", *map(self.of_region, op.regions), function="fmax")
        if op.code == "call":
            return constant(F64, self._of_call(op.attrs["callee"]))
        if op.code in ROUTINES:
            lengths = op.operands[: len(ROUTINES[op.code].lengths)]
            return reduce(lambda one, other: b.op("fmul", one, other), map(self._number, lengths))
        if op.code not in LOOPS:
            return b.op("fmul", self._number(op.operands[-1]), constant(F64, 1 / 8))
        if op.code == "while":
            return b.op("fmul", constant(F64, _UNKNOWN_TRIPS), self.of_region(op.body))
        self.halfway[op.counter] = b.op("ashr", self._count(op.operands[0]), index(1))
        return b.op("fmul", self._number(op.operands[0]), self.of_region(op.body))

    def _count(self, value: Value) -> Value:
        if not self.known.holds(value):
            return index(int(_UNKNOWN_TRIPS))
        start = len(self.b.region.ops)
        copied = self.known.copy(self.b, value, self.halfway)
        for op in self.b.region.ops[start:]:
            op.attrs.pop("flags", None)  # They may have rested on a branch inside the loop.
        return self.b.op("intrinsic", copied, index(0), function="smax")

    def _number(self, value: Value) -> Value:
        return self.b.cast("sitofp", self._count(value), F64)

    def _of_call(self, name: str) -> float:
        functions = called_from(self.module, name) if name in self.module.functions else []
        ops = [op for function in functions for op in function.body.walk()]
        repeats = any(op.code in (*LOOPS, *ROUTINES) or op.attrs.get("callee") == name for op in ops)
        return sum(cost_of(op) for op in ops if not op.regions) * (_UNKNOWN_TRIPS if repeats else 1)


def _may_be_long(op: Op) -> bool:
    if op.code == "if":
        return any(_may_be_long(inner) for side in op.regions if not side.never_ends for inner in side.ops)
    return op.code in (*LOOPS, *COPIES, *ROUTINES, "memset", "call")
