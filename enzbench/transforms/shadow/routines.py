"""Emits the steps of a routine's rule (`rules/routines.py`), in either mode and at any width."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce

from enzbench.analysis.nesting import root_of
from enzbench.ir.builder import index, number_in
from enzbench.ir.core import Op, Role, Value
from enzbench.ir.routines import ROUTINES, Matrix, matrices_in, run
from enzbench.ir.types import PTR
from enzbench.rules.routines import Step, View, tangent_steps
from enzbench.transforms.derivative import Decision
from enzbench.transforms.shadow.mirror import Mirror

_SCALES = {1.0: "", -1.0: "−", 0.5: "½·", -0.5: "−½·"}


def active_matrices(mirror: Mirror, op: Op) -> list[str]:
    matrices = matrices_in(op.code, op.operands)
    return [name for name, matrix in matrices.items() if mirror.activity.is_active(matrix.pointer)]


def copied_matrices(mirror: Mirror, op: Op) -> dict[str, Matrix]:
    """Those of `op`, as the generated code has them."""
    return matrices_in(op.code, list(map(mirror.of, op.operands)))


def matrix_names(op: Op) -> dict[str, str]:
    """The user's name for each matrix that has one, and otherwise its letter."""
    matrices = matrices_in(op.code, op.operands)
    return {name: root_of(matrix.pointer).variable or name for name, matrix in matrices.items()}


def formula_of(op: Op, step: Step) -> str:
    names, routine = matrix_names(op), ROUTINES[step.code]

    def shown(view: View) -> str:
        text = view.scratch_name or names[view.of] + "′" * view.is_derivative
        return f"diag({text})" if view.is_diagonal else text + "ᵀ" * view.is_transposed

    scale = number_in(op.operands[-1]) if step.scale is None else step.scale
    words = {matrix.name: shown(view) for matrix, view in zip(routine.matrices, step.views, strict=True)}
    return routine.formula.format(s=_SCALES.get(scale or 0.0, "s·"), **words).replace("+= −", "−= ")


def explain(mirror: Mirror, op: Op, steps: Sequence[Step], kept: str = "") -> None:
    """Puts the rule in the report."""
    own = Step(op.code, tuple(View(matrix.name) for matrix in ROUTINES[op.code].matrices), None)
    rule = "; ".join(formula_of(op, step) for step in steps)
    reason = f"{formula_of(op, own)} is one step, whose rule is {rule}. {kept}"
    mirror.context.decisions.append(Decision("matrix rule", op.origin.span, reason.strip()))


def emit_tangent(mirror: Mirror, op: Op) -> None:
    if steps := tangent_steps(op.code, active_matrices(mirror, op)):
        emit_steps(mirror, op, steps, copied_matrices(mirror, op), Role.TANGENT)
        explain(mirror, op, steps)


def emit_steps(
    mirror: Mirror, op: Op, steps: Sequence[Step], primals: Mapping[str, Matrix], role: Role
) -> None:
    """`primals` says where the values of the routine's matrices are to be found."""
    with mirror.b.at(op.derive(role)):
        _Emitter(mirror, op, steps, primals).emit()


class _Emitter:
    def __init__(self, mirror: Mirror, op: Op, steps: Sequence[Step], primals: Mapping[str, Matrix]) -> None:
        self.mirror, self.b, self.op, self.steps, self.primals = mirror, mirror.b, op, steps, primals
        self.element, self.shapes = op.attrs["element"], copied_matrices(mirror, op)
        self.derivatives = list(dict.fromkeys(view for step in steps for view in step.derivatives))
        matrices = matrices_in(op.code, op.operands)
        self.places = {
            view: mirror.place(matrices[view.of].pointer)
            for view in self.derivatives
            if not view.scratch_name
        }

    def emit(self) -> None:
        for lane in range(self.mirror.lanes.width):
            found = {view: self._derivative(view, lane) for view in self.derivatives}
            for step in self.steps:
                with self.b.at(self.b.origin.noting(formula_of(self.op, step))):
                    self._if_real(step, partial(self._step, step, found))
            for view in self.derivatives:
                if view.scratch_name:
                    self.b.emit("free", [found[view].pointer])

    def _derivative(self, view: View, lane: int) -> Matrix:
        b, shape = self.b, self.shapes[view.of]
        if view.scratch_name:
            return self._zeros(shape, view.scratch_name)
        place = self.places[view]
        if not place.adjacent:
            return shape._replace(pointer=place.parts[lane])
        width = index(self.mirror.lanes.width)
        return shape._replace(
            pointer=b.gep(place.parts[0], index(lane), self.element),
            down=b.multiply(shape.down, width),
            across=b.multiply(shape.across, width),
        )

    def _zeros(self, like: Matrix, name: str) -> Matrix:
        block = self.b.op("malloc", like.bytes(self.b, self.element), type=PTR, name=name, zeroed=True)
        return Matrix.by_rows(block, like.rows, like.columns)

    def _if_real(self, step: Step, emit: Callable[[], None]) -> None:
        """A pointer that is its own shadow has no derivative to read or to change."""
        tests = [place.real for view, place in self.places.items() if view in step.derivatives and place.real]
        if tests:
            self.b.if_(reduce(lambda one, other: self.b.op("and", one, other), tests), emit)
        else:
            emit()

    def _step(self, step: Step, found: Mapping[View, Matrix]) -> None:
        def located(view: View) -> Matrix:
            matrix = found[view.whole] if view.is_derivative else self.primals[view.of]
            return matrix.diagonal(self.b) if view.is_diagonal else matrix.T if view.is_transposed else matrix

        routine, code = ROUTINES[step.code], step.code
        if code == "matrix_product" and self.mirror.context.request.options.strong_zero:
            code = "strong_product"
        target, *others = map(located, step.views)
        scale = [
            self.mirror.of(self.op.operands[-1]) if step.scale is None else step.scale
        ] * routine.is_scaled
        place = self.places.get(step.views[0].whole)
        if (
            place
            and place.shared
            and routine.matrices[0].effects == "adds"
            and self.b.origin.role is Role.ADJOINT
        ):
            share = self._zeros(target, "share")
            run(self.b, code, self.element, share, *others, *scale)
            self._add_atomically(target, share)
            self.b.emit("free", [share.pointer])
        else:
            run(self.b, code, self.element, target, *others, *scale)

    def _add_atomically(self, target: Matrix, share: Matrix) -> None:
        b = self.b

        def add(i: Value, j: Value) -> None:
            amount = b.load(share.at(b, i, j, self.element), self.element)
            b.emit("accumulate", [amount, target.at(b, i, j, self.element)], atomic=True)

        b.for_(target.rows, [], lambda i: b.for_(target.columns, [], lambda j: add(i, j)))
