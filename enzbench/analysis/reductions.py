"""What a parallel loop may carry: values that each thread can work out for its own share of the loop."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass

from enzbench.analysis.nesting import defined_in, uses_in
from enzbench.analysis.sums import Held, updates
from enzbench.ir.builder import Builder, constant
from enzbench.ir.core import Carried, Op, Value

_SAME_AS = {"fsub": "fadd", "sub": "add", "fdiv": "fmul", "sadd.with.overflow": "add"}
_SAME_AS |= {"ssub.with.overflow": "add"}
_COMMUTING = {"sadd.with.overflow"}
_IDENTITIES = {"fadd": -0.0, "fmul": 1, "add": 0, "mul": 1, "xor": 0}
# To meet a value twice changes nothing, so every share can start from the loop's own first value.
_CHOICES = {"and", "or", "fmax", "fmin", "maximum", "minimum", "smax", "smin", "umax", "umin", "select"}


@dataclass(frozen=True)
class Reduction:
    name: str  # Of the operation that combines two values.
    step: Op  # One of the loop's updates,
    running: Value  # and that operand of it which is the value so far.

    def start(self, column: Carried) -> Value:
        is_choice = self.name in _CHOICES
        return column.initial if is_choice else constant(column.initial.type, _IDENTITIES[self.name])

    def combine(self, b: Builder, so_far: Value, part: Value) -> Value:
        if self.name in _IDENTITIES:
            return b.op(self.name, so_far, part)
        (term,) = (value for value in self.step.operands[-2:] if value is not self.running)
        renaming = {self.running: so_far, term: part}
        if self.name == "select":
            assert self.step.operands[0].op
            b.copy(self.step.operands[0].op, renaming)
        return b.copy(self.step, renaming).result


def reduction_of(loop: Op, column: Carried) -> Reduction | None:
    """If one associative operation is all that changes the column, and nothing else reads it."""
    users = users_in(loop)
    found: dict[Hashable, Reduction] = {}

    def accepts(op: Op, held: Held) -> bool:
        if sum(held) != 1 or len(op.operands) != 2 + (op.code == "select"):
            return False
        name, running = op.attrs.get("function", op.code), op.operands[held.index(True)]
        if op.code in ("icmp", "fcmp"):
            return all(_test_of(user) is op for user in users[op.result])
        key: Hashable = _SAME_AS.get(name, name)
        if op.code == "select":
            if not (test := _test_of(op)):
                return False
            key = test.attrs["predicate"], test.operands.index(running), held
        found.setdefault(key, Reduction(_SAME_AS.get(name, name), op, running))
        if name in _SAME_AS:
            return held[0] or name in _COMMUTING
        return name in _IDENTITIES or name in _CHOICES

    return next(iter(found.values())) if updates(loop, column, accepts) and len(found) == 1 else None


def is_overwritten(loop: Op, column: Carried) -> bool:
    """Whether a share need not know what the one before left: nobody looks, or it is always the same."""
    return column.next not in defined_in(loop) or not users_in(loop)[column.param]


def users_in(loop: Op) -> dict[Value, list[Op]]:
    users = defaultdict(list)
    for value, user in uses_in(loop):
        users[value].append(user)
    return users


def _test_of(op: Op) -> Op | None:
    """The comparison, if `op` picks the greater or the lesser of two values."""
    test = op.operands[0].op if op.code == "select" else None
    is_choice = test and test.code in ("icmp", "fcmp") and set(test.operands) == set(op.operands[1:])
    return test if test and is_choice and test.attrs["predicate"][1:2] in ("l", "g") else None
