"""Which operations become statements, and which are folded into the expression that uses them."""

from collections import defaultdict
from collections.abc import Iterator

from enzbench.ir.builder import number_in
from enzbench.ir.core import Constant, Function, Op, Region, Role, Symbol, Value
from enzbench.ir.opcodes import PURE, is_guard
from enzbench.ir.types import I1, VectorType, is_float

MAX_DEPTH = 5  # Of one statement's expression.
Place = Op | Region  # A region stands for its own end, where it yields.


def is_invisible(op: Op) -> bool:
    """Whether Python would write `op` as its first operand alone."""
    if op.code in ("sext", "zext", "trunc", "sitofp", "uitofp", "fpext", "freeze"):
        return op.result.type != I1
    if op.attrs.get("function") == "umin" and op.origin.role is Role.TAPE_WRITE:
        return True  # It only keeps an absurd size from overflowing.
    return op.code == "shufflevector" and splatted(op) is not None


def built_from(op: Op) -> list[Value]:
    """The lanes of a vector, if `op` is the last of the `insertelement`s that fill it in order."""
    type = op.result.type if op.code == "insertelement" else None
    lanes: list[Value] = []
    insert: Op | None = op
    for lane in reversed(range(type.count if isinstance(type, VectorType) else 0)):
        if insert is None or insert.code != "insertelement" or number_in(insert.operands[2]) != lane:
            return []
        lanes.insert(0, insert.operands[1])
        insert = insert.operands[0].op
    return lanes


def guarded_product(op: Op) -> Value | None:
    """The `product` in "0 if factor == 0 and product is NaN, else product", if that is what `op` is."""
    both = op.operands[0].op if op.code == "select" and op.origin.role is not Role.PRIMAL else None
    is_nan = both.operands[1].op if both and both.code == "and" else None
    if is_nan and is_nan.attrs.get("predicate") == "uno" and is_nan.operands == [op.operands[2]] * 2:
        return op.operands[2]
    return None


def splatted(op: Op) -> Value | None:
    """The scalar that a `shufflevector` copies into every lane, if that is what it does."""
    insert = op.operands[0].op
    if insert is None or insert.code != "insertelement" or any(op.attrs["mask"]):
        return None
    lane = insert.operands[2]
    return insert.operands[1] if isinstance(lane, Constant) and lane.value == 0 else None


def checked_product(op: Op) -> Op | None:
    """The multiplication in "a tape's size, unless that overflows", if that is what `op` is."""
    product = op.operands[0].op if op.code == "select" and op.origin.role is Role.TAPE_WRITE else None
    return product if product and product.attrs.get("function") == "umul.with.overflow" else None


def operands_of(place: Place) -> list[Value]:
    if isinstance(place, Region):
        return place.yields
    if product := checked_product(place):
        return product.operands
    only = splatted(place) if place.code == "shufflevector" else guarded_product(place)
    return [only] if only else built_from(place) or place.operands


class Inlining:
    def __init__(self, function: Function) -> None:
        self.statements: set[Op] = set()
        self.inlined: set[Op] = set()
        self._users: dict[Value, list[Place]] = defaultdict(list)
        self._several_results = function.body if len(function.body.yields) > 1 else None
        self._decide(function.body)

    def leaves(self, value: Value) -> Iterator[Value]:
        """The named values that the expression for `value` reads."""
        if value.op in self.inlined and value.op:
            for operand in operands_of(value.op):
                yield from self.leaves(operand)
        elif not isinstance(value, Constant | Symbol):
            yield value

    def folded_into(self, value: Value) -> Iterator[Op]:
        """The operations that the expression for `value` shows."""
        if value.op in self.inlined and value.op:
            yield value.op
            for operand in operands_of(value.op):
                yield from self.folded_into(operand)

    def _decide(self, region: Region) -> None:
        """Works backwards, so that an operation's users are settled before it is."""
        self._use(region)
        writes = 0  # How many later operations of this region may change memory.
        # For each place that is evaluated once, in this region: the writes after that, and its depth.
        evaluated: dict[Place, tuple[int, int]] = {region: (0, 0)}
        for op in reversed(region.ops):
            users = [user for result in op.results for user in self._users[result]]
            if is_guard(op) or (not users and (op.code in PURE or op.code == "load" or _is_check(op))):
                continue
            for inner in op.regions:
                self._decide(inner)
            self._use(op)
            later, depth = evaluated.get(users[0], (-1, 0)) if len(users) == 1 else (-1, 0)
            if is_invisible(op) or (op.code == "gep" and not op.result.variable):
                self.inlined.add(op)
                if later >= 0:
                    evaluated[op] = later, depth
            elif (
                (later == writes if op.code == "load" else later >= 0 and op.code in PURE)
                and depth < MAX_DEPTH
                and users[0] is not self._several_results
                and _reads_as_one(op, users[0])
            ):
                self.inlined.add(op)
                evaluated[op] = later, depth + 1
            else:
                self.statements.add(op)
                writes += op.code not in PURE and op.code != "load"
                evaluated[op] = writes, 0

    def _use(self, place: Place) -> None:
        for operand in operands_of(place):
            self._users[operand].append(place)


def _is_check(op: Op) -> bool:
    return op.origin.role is Role.CHECK and not op.regions


def _reads_as_one(op: Op, user: Place) -> bool:
    """A line keeps to one role and one rule, and a user's variable keeps a line of its own."""
    if len(op.results) != 1:
        return False
    if isinstance(user, Region):
        return True
    if op.result.variable:
        return False
    if op.code != "load" and not is_float(op.result.type):
        return True
    mine, theirs = op.origin, user.origin
    if mine.role is not theirs.role:
        return False
    if mine.role in (Role.ADJOINT, Role.TANGENT):
        return mine.primal is theirs.primal
    return not (mine.span and theirs.span) or mine.span.line == theirs.span.line
