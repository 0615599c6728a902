"""Small local clean-ups after structuring. None of them touches arithmetic on floats.

Passes in this package replace a value by making it the result of a `copy`, an operation that nothing
else ever sees: `tidy` removes it.
"""

from enzbench.ir.builder import Builder, constant, number_in, undefined
from enzbench.ir.conditions import NEGATED, negation_of, source
from enzbench.ir.core import Constant, Function, Op, Region, Value
from enzbench.ir.rewrite import inherit_names
from enzbench.ir.types import I1


def redefine(builder: Builder, old: Value, new: Value) -> None:
    """From here on, `old` is another name for `new`."""
    builder.region.ops.append(Op("copy", [new], [old], builder.origin))


def same(a: Value, b: Value) -> bool:
    a, b = source(a), source(b)
    if isinstance(a, Constant) and isinstance(b, Constant):
        return a.type == b.type and repr(a.value) == repr(b.value)  # 0.0 is not -0.0.
    return a is b


def is_undefined(value: Value) -> bool:
    return isinstance(value, Constant) and value.value is None


def tidy(function: Function) -> None:
    _Tidier().region(function.body)


class _Tidier:
    def __init__(self) -> None:
        self.replaced: dict[Value, Value] = {}

    def current(self, values: list[Value]) -> list[Value]:
        return [self.replaced.get(value, value) for value in values]

    def replace(self, old: Value, new: Value) -> None:
        self.replaced[old] = new
        inherit_names(new, old)

    def region(self, region: Region) -> None:
        pending, region.ops = region.ops[::-1], []
        while pending and not region.never_ends:
            op = pending.pop()
            op.operands = self.current(op.operands)
            if op.code == "if" and isinstance(op.operands[0], Constant):
                taken = op.regions[not op.operands[0].value]
                pairs = zip(op.results, taken.yields, strict=True)
                pending += [Op("copy", [value], [result], op.origin) for result, value in pairs]
                pending += reversed(taken.ops)
            elif op.regions:
                (self.branch if op.code == "if" else self.loop)(op, Builder(region, op.origin))
            elif simpler := _simpler(op):
                self.replace(op.result, simpler)
            else:
                region.ops.append(op)
        never = region.never_ends
        region.yields = (
            [undefined(value.type) for value in region.yields] if never else self.current(region.yields)
        )

    def branch(self, op: Op, builder: Builder) -> None:
        if negated := negation_of(op.operands[0]):
            op.operands, op.regions = [negated], op.regions[::-1]
        then, otherwise = op.regions
        self.region(then)
        self.region(otherwise)
        for result, a, b in zip(op.results, then.yields, otherwise.yields, strict=True):
            if same(a, b):
                self.replace(result, a)
            elif result.type == I1 and (number_in(a), number_in(b)) == (1, 0):
                self.replace(result, op.operands[0])
            elif result.type == I1 and not then.ops and not otherwise.ops:
                self.replace(result, builder.select(op.operands[0], a, b))
            elif a.op and b.op and _are_one_sum(a.op, b.op):
                flags = tuple(
                    flag for flag in a.op.attrs.get("flags", ()) if flag in b.op.attrs.get("flags", ())
                )
                self.replace(result, builder.op("add", *a.op.operands, flags=flags))
        builder.region.ops.append(op)

    def loop(self, op: Op, builder: Builder) -> None:
        for column in op.carried:
            if source(column.next) is column.param:
                self.replaced[column.param] = self.replaced[column.result] = column.initial
        self.region(op.body)
        builder.region.ops.append(op)


def _are_one_sum(one: Op, other: Op) -> bool:
    """If one side of a branch needs `i + 1`, LLVM has both compute it, which hides a loop's step."""
    return one.code == other.code == "add" and all(map(same, one.operands, other.operands))


def _simpler(op: Op) -> Value | None:
    """An existing value that equals the operation's result. Failing that, `op` may be edited in place."""
    if op.code == "copy":
        return op.operands[0]
    if op.code == "select" and (chosen := number_in(op.operands[0])) is not None:
        return op.operands[1 if chosen else 2]
    inner = op.operands[0].op if op.operands else None
    if inner is None:
        return None
    if op.code == "xor" and negation_of(op.result):
        if inner.code != "icmp":
            return negation_of(op.operands[0])
        op.code, op.operands, op.attrs = (
            "icmp",
            [*inner.operands],
            {"predicate": NEGATED[inner.attrs["predicate"]]},
        )
    elif op.code == "icmp" and op.attrs["predicate"] in ("eq", "ne") and number_in(op.operands[1]) == 0:
        if inner.code == "malloc":
            return constant(I1, op.attrs["predicate"] == "ne")
        if inner.code == "zext" and inner.operands[0].type == I1 and op.attrs["predicate"] == "ne":
            return inner.operands[0]
    elif op.code == "sext" and inner.code == "trunc" and "nsw" in inner.attrs.get("flags", ()):
        return inner.operands[0] if inner.operands[0].type == op.result.type else None
    return None
