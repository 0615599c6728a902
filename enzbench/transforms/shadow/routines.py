"""Emits the steps of a routine's rule (`rules/routines.py`), in either mode and at any width."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce

from enzbench.analysis.naming import factor, variable_name
from enzbench.analysis.nesting import root_of
from enzbench.ir.builder import index, number_in
from enzbench.ir.core import Op, Role, Value
from enzbench.ir.fourier import TRANSFORMS
from enzbench.ir.routines import ROUTINES, Matrix, matrices_in, run
from enzbench.ir.types import PTR
from enzbench.rules.decompositions import ties_to_watch
from enzbench.rules.routines import Step, View, tangent_steps
from enzbench.transforms.derivative import Decision
from enzbench.transforms.shadow.mirror import Mirror
from enzbench.transforms.shadow.parts import Place
from enzbench.transforms.shadow.ties import TieWatch

_SCALES = {1.0: "", -1.0: "−", 0.5: "½·", -0.5: "−½·"}


def active_matrices(mirror: Mirror, op: Op) -> list[str]:
    matrices = matrices_in(op.code, op.operands)
    return [name for name, matrix in matrices.items() if mirror.activity.is_active(matrix.pointer)]


def copied_matrices(mirror: Mirror, op: Op) -> dict[str, Matrix]:
    """Those of `op`, as the generated code has them."""
    return matrices_in(op.code, list(map(mirror.of, op.operands)))


def matrix_names(op: Op) -> dict[str, str]:
    """The user's name for each matrix that has one, and otherwise its letter."""
    names = {}
    for letter, matrix in matrices_in(op.code, op.operands).items():
        root = root_of(matrix.pointer)
        names[letter] = factor(variable_name(root)) if root.variable else f"‹{letter}›"
    return names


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
    rule = "; ".join(formula_of(op, step) for step in steps) or "the identity"
    reason = f"{formula_of(op, own)} is one step, whose rule is {rule}. {kept}"
    mirror.context.decisions.append(Decision("matrix rule", op.origin.span, reason.strip()))


def emit_tangent(mirror: Mirror, op: Op) -> None:
    active = active_matrices(mirror, op)
    steps = tangent_steps(op.code, active)
    if steps or ties_to_watch(op.code, active):
        emit_steps(mirror, op, steps, copied_matrices(mirror, op), Role.TANGENT)
        explain(mirror, op, steps)


def emit_steps(
    mirror: Mirror, op: Op, steps: Sequence[Step], primals: Mapping[str, Matrix], role: Role
) -> None:
    """`primals` says where the values of the routine's matrices are to be found."""
    with mirror.b.at(op.derive(role)):
        Emitter(mirror, op, primals).emit(steps)


class Emitter:
    def __init__(self, mirror: Mirror, op: Op, primals: Mapping[str, Matrix]) -> None:
        self.mirror, self.b, self.op, self.primals = mirror, mirror.b, op, primals
        self.element, self.shapes = op.attrs["element"], copied_matrices(mirror, op)
        self.places: dict[View, Place] = {}
        self.lanes: dict[View, list[Matrix]] = {}

    def emit(self, steps: Sequence[Step]) -> None:
        watched = ties_to_watch(self.op.code, active_matrices(self.mirror, self.op))
        for view in dict.fromkeys([*(view for step in steps for view in step.derivatives), *watched]):
            self.lanes[view] = self._lanes_of(view)
        if watched and self.b.origin.role is Role.ADJOINT:
            self._if_real(watched, partial(self._watch, watched, TieWatch.before_adjoints))
        for step in steps:
            with self.b.at(self.b.origin.noting(formula_of(self.op, step))):
                self._if_real(step.derivatives, partial(self._in_every_lane, step))
        if watched and self.b.origin.role is Role.TANGENT:
            self._if_real(watched, partial(self._watch, watched, TieWatch.after_tangents))
        for view, lanes in self.lanes.items():
            for lane in lanes if view.scratch_name else ():
                self.b.emit("free", [lane.pointer])

    def _watch(self, watched: Sequence[View], action: Callable[[TieWatch], None]) -> None:
        lanes = {view.of: self.lanes[view] for view in watched}
        action(TieWatch(self.b, self.mirror.context.module, self.op, self.primals, lanes))

    def _lanes_of(self, view: View) -> list[Matrix]:
        b, shape, width = self.b, self.shapes[view.of], self.mirror.lanes.width
        if view.scratch_name:
            shape = shape._replace(columns=shape.rows) if view.is_square else shape
            return [self._zeros(shape, view.scratch_name) for _ in range(width)]
        self.places[view] = place = self.mirror.place(
            matrices_in(self.op.code, self.op.operands)[view.of].pointer
        )
        if not place.adjacent:
            return [shape._replace(pointer=part) for part in place.parts]
        spread = shape._replace(
            down=b.multiply(shape.down, index(width)), across=b.multiply(shape.across, index(width))
        )
        return [
            spread._replace(pointer=b.gep(place.parts[0], index(lane), self.element)) for lane in range(width)
        ]

    def _zeros(self, like: Matrix, name: str) -> Matrix:
        block = self.b.op("malloc", like.bytes(self.b, self.element), type=PTR, name=name, zeroed=True)
        return Matrix.by_rows(block, like.rows, like.columns)

    def _if_real(self, views: Sequence[View], emit: Callable[[], None]) -> None:
        """A pointer that is its own shadow has no derivative to read or to change."""
        tests = [place.real for view, place in self.places.items() if view in views and place.real]
        if tests:
            self.b.if_(reduce(lambda one, other: self.b.op("and", one, other), tests), emit)
        else:
            emit()

    def _in_every_lane(self, step: Step) -> None:
        width = self.mirror.lanes.width
        if not self._treats_lanes_as_columns(step):
            for lane in range(width):
                self._run(step, [self._located(view, lane) for view in step.views])
            return
        matrices = []
        for view in step.views:
            matrix = self._located(view, 0)
            wide = matrix._replace(columns=self.b.multiply(matrix.columns, index(width)), across=index(1))
            matrices.append(wide if view.is_derivative else matrix)
        self._run(step, matrices)

    def _treats_lanes_as_columns(self, step: Step) -> bool:
        """n columns of adjacent lanes are n·W columns, for a step that takes each column by itself."""
        if step.code in TRANSFORMS:
            return False
        parameters = ROUTINES[step.code].matrices
        letter = parameters[0].shape[1]
        for view, (_, _, (rows, columns)) in zip(step.views, parameters, strict=True):
            if rows == letter or (columns == letter) != view.is_derivative:
                return False
            if view.is_derivative:
                shape, place = self.shapes[view.of], self.places.get(view)
                if not (place and place.adjacent and 1 in map(number_in, (shape.columns, shape.across))):
                    return False
        return True

    def _located(self, view: View, lane: int) -> Matrix:
        matrix = self.lanes[view.whole][lane] if view.is_derivative else self.primals[view.of]
        return matrix.diagonal(self.b) if view.is_diagonal else matrix.T if view.is_transposed else matrix

    def _run(self, step: Step, matrices: Sequence[Matrix]) -> None:
        routine, code, (target, *others) = ROUTINES[step.code], step.code, matrices
        if code == "matrix_product" and self.mirror.context.request.options.strong_zero:
            code = "strong_product"
        number = self.mirror.of(self.op.operands[-1]) if step.scale is None else step.scale
        scale, place = [number] * routine.is_scaled, self.places.get(step.views[0].whole)
        is_sum = routine.matrices[0].effects == "adds" and self.b.origin.role is Role.ADJOINT
        if place and place.shared and is_sum:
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

        target.fold(b, [], add)
