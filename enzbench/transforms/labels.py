"""Forward mode that carries, in place of each tangent, a label for the inputs that the value depends on.

A label is a float, so that shadows, copies and calls treat it as they would a tangent. Zero means no input.
Any other is the k-th normal float32, of either sign, and stands for node k of a graph. The first nodes are
the inputs; each later one is the union of two earlier ones, and is recorded when an operation joins them.

The *table* is the last argument of every function: three i64 (the number of inputs, the room for unions, and
their count), and then the two labels of each union. If the room runs out, only the count is right.
The code is never put on threads, so the table needs no lock.
"""

from collections.abc import Sequence
from functools import partial, reduce

from enzbench.analysis.shadows import Shadows
from enzbench.ir.builder import Builder, constant, index
from enzbench.ir.core import Function, Module, Op, Origin, Region, Role, Value
from enzbench.ir.prune import prune
from enzbench.ir.routines import Matrix
from enzbench.ir.types import F32, I32, I64, PTR, Type, is_float
from enzbench.rules.routines import Step, tangent_steps
from enzbench.rules.table import RULES, rule_name
from enzbench.rules.terms import Term
from enzbench.transforms.derivative import Derivative
from enzbench.transforms.forward import Tangents, forward_mode
from enzbench.transforms.shadow.context import Context
from enzbench.transforms.shadow.globals import declare_shadow_globals
from enzbench.transforms.shadow.mirror import is_sum
from enzbench.transforms.shadow.parts import Parts, Place
from enzbench.transforms.shadow.routines import Emitter, active_matrices, copied_matrices

FIRST_LABEL = 1 << 23  # The bits of node 0. A subnormal would be taken for an address.
HEADER = 3
_JOIN = "labels.join"
_SOLVES = ("lower_solve", "upper_solve", "lu_solve", "lu_solve_transposed")


class Opaque(Exception):
    """A step does not show which of its results depend on which of its inputs."""


def with_labels(forward: Derivative) -> tuple[Module, str]:
    """A module, and its function that takes what the forward derivative of width 1 does, and the table."""
    request, activity, primal = forward.request, forward.activity, forward.primal
    context = Context(request, activity, Shadows(activity, request), primal.copy())
    declare_shadow_globals(context)
    entry, module = forward_mode(context, Labels), context.module
    generated = {
        name: function for name, function in module.functions.items() if name not in primal.functions
    }
    for function in generated.values():
        function.params.append(Value(PTR, "table"))
        for op in function.body.walk():
            if op.attrs.get("callee") == _JOIN or op.attrs.get("callee") in generated:
                op.operands.append(function.params[-1])
        prune(function)
    module.functions[_JOIN] = _joining()
    return module, entry.name


def _joining() -> Function:
    body = Region([Value(F32, "left"), Value(F32, "right"), Value(PTR, "table")])
    b, (*labels, table) = Builder(body, Origin(role=Role.TANGENT)), body.params
    left, right = (b.op("and", b.cast("bitcast", each, I32), constant(I32, (1 << 31) - 1)) for each in labels)

    def record() -> list[Value]:
        inputs, room, count = (b.gep(table, index(field), I64) for field in range(HEADER))
        number = b.load(count, I64)
        b.store(b.add(number, index(1)), count)
        slot = b.op("intrinsic", number, b.add(b.load(room, I64), index(-1)), function="umin")
        pair = b.gep(table, b.add(slot, index(HEADER)), I64)
        b.store(left, pair)
        b.store(right, b.gep(pair, index(1), I32))
        return [b.cast("trunc", b.add(b.add(b.load(inputs, I64), slot), index(FIRST_LABEL)), I32)]

    either = b.op("or", left, right)
    are_set = b.compare("ne", b.op("intrinsic", left, right, function="umin"), constant(I32, 0))
    (label,) = b.if_(b.op("and", are_set, b.compare("ne", left, right)), record, lambda: [either])
    body.yields = [b.cast("bitcast", label, F32)]
    return Function(_JOIN, body)


def _union(b: Builder, labels: Sequence[Value], type: Type) -> Value:
    def join(left: Value, right: Value) -> Value:
        return b.call(_JOIN, [Term(b, each, "").to(F32).value for each in (left, right)], [F32])[0]

    return Term(b, reduce(join, labels), "").to(type).value if labels else constant(type, 0)


def _is_zero(b: Builder, value: Value) -> Value:
    return b.compare("oeq", value, constant(value.type, 0))


class Labels(Tangents):
    def _of_floats(self, values: Sequence[Value]) -> list[Value]:
        return [self.parts(v)[0] for v in values if is_float(v.type) and self.activity.is_active(v)]

    def pure(self, op: Op) -> Parts:
        b, result = self.b, op.results[0]
        if rule_name(op) not in RULES or not self.activity.is_active(result):
            return super().pure(op)  # It chooses or moves its operands, and so their labels.
        label = _union(b, self._of_floats(op.operands), result.type)
        for factor in op.operands if op.code == "fmul" else ():
            # A constant zero, as in a mask, leaves no entry. One that depends on an input is an accident.
            is_gap = b.op("and", _is_zero(b, self.of(factor)), _is_zero(b, self.parts(factor)[0]))
            label = b.select(is_gap, constant(result.type, 0), label)
        return [label]

    def _write(self, op: Op, place: Place, value: Value | None) -> None:
        if value is None or not (is_sum(op) or op.code == "accumulate"):
            super()._write(op, place, value)
            return

        def add() -> Parts:
            old = self.lanes.load(place, value.type)
            self.lanes.store(place, [_union(self.b, [*old, *self.parts(value)], value.type)])
            return old

        old = self.lanes.if_real(place, add, lambda: [constant(value.type, 0)])
        self.shadow |= dict.fromkeys(op.results, old)

    def call(self, op: Op) -> None:
        memory = self.activity.memory
        if op.attrs["callee"] not in memory.module.rules:
            super().call(op)
            return
        is_handed_arrays = any(map(self.activity.is_active, memory.handed_to(op)))
        if is_handed_arrays or any(result.type == PTR for result in op.results):
            raise Opaque("a custom rule takes or returns an array")
        self.copy(op)
        for result in (each for each in op.results if is_float(each.type)):
            self.shadow[result] = [_union(self.b, self._of_floats(op.operands), result.type)]

    def routine(self, op: Op) -> None:
        _Steps(self, op, copied_matrices(self, op)).emit(tangent_steps(op.code, active_matrices(self, op)))


class _Steps(Emitter):
    """The linear steps of a routine's rule, as loops over labels."""

    def _run(self, step: Step, matrices: Sequence[Matrix]) -> None:
        target, *others = matrices
        if step.code == "matrix_clear":
            super()._run(step, matrices)
        elif step.code in ("matrix_add", "matrix_add_lower"):
            self._add(target, others[0], is_lower=step.code.endswith("lower"))
        elif step.code in ("matrix_product", "strong_product"):
            labels, factor = others if step.views[1].is_derivative else (others[1].T, others[0].T)
            self._multiply(target if step.views[1].is_derivative else target.T, labels, factor)
        elif step.code in _SOLVES:
            self.b.for_(target.columns, [], lambda j: self._mix([self._column(target, j)]))
        else:
            self._mix(
                [matrix for matrix, view in zip(matrices, step.views, strict=True) if view.is_derivative]
            )

    def _add(self, target: Matrix, source: Matrix, is_lower: bool) -> None:
        b = self.b

        def row(i: Value) -> None:
            length = b.add(i, index(1)) if is_lower else target.columns
            b.for_(length, [], lambda j: self._include(target, i, j, self._get(source, i, j)))

        b.for_(target.rows, [], row)

    def _get(self, matrix: Matrix, i: Value, j: Value) -> Value:
        return self.b.load(matrix.at(self.b, i, j, self.element), self.element)

    def _include(self, matrix: Matrix, i: Value, j: Value, label: Value) -> None:
        union = _union(self.b, [self._get(matrix, i, j), label], self.element)
        self.b.store(union, matrix.at(self.b, i, j, self.element))

    def _multiply(self, target: Matrix, labels: Matrix, factor: Matrix) -> None:
        """The zeros of `factor` leave no entries, so a banded matrix gives a banded pattern."""
        b = self.b

        def spread(k: Value, j: Value) -> None:
            def down() -> None:
                b.for_(target.rows, [], lambda i: self._include(target, i, j, self._get(labels, i, k)))

            b.if_(_is_zero(b, self._get(factor, k, j)), lambda: None, down)

        factor.fold(b, [], spread)

    def _column(self, matrix: Matrix, j: Value) -> Matrix:
        return matrix._replace(pointer=matrix.at(self.b, index(0), j, self.element), columns=index(1))

    def _mix(self, matrices: Sequence[Matrix]) -> None:
        """Each element of the first comes to depend on every element of them all."""
        b, target = self.b, matrices[0]
        whole: list[Value] = [constant(self.element, 0)]
        for matrix in matrices:
            whole = matrix.fold(b, whole, partial(self._with_element, matrix))
        target.fold(b, [], lambda i, j: b.store(whole[0], target.at(b, i, j, self.element)))

    def _with_element(self, matrix: Matrix, i: Value, j: Value, label: Value) -> list[Value]:
        return [_union(self.b, [label, self._get(matrix, i, j)], self.element)]
