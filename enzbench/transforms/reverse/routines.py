"""The adjoint of a routine, and how the matrices that it reads get to the reverse sweep.

As with single values, the rule simply uses them. Each is then read where it was, if its memory is unchanged
by that time, and is otherwise copied to the tape as soon as the routine has run.
"""

from typing import NamedTuple

from enzbench.analysis.indices import polynomial
from enzbench.analysis.memory import MemoryObject
from enzbench.analysis.nesting import Nesting
from enzbench.analysis.overwrites import Overwrite, Overwrites
from enzbench.analysis.references import reference_to
from enzbench.ir.builder import Builder, twin
from enzbench.ir.core import Op, Region, Role, Value
from enzbench.ir.effects import accesses
from enzbench.ir.rewrite import replace_uses, rewrite
from enzbench.ir.routines import Matrix, matrices_in, run
from enzbench.ir.types import PTR
from enzbench.plan import formulas
from enzbench.plan.tape import KeptBlock
from enzbench.rules.decompositions import ties_to_watch
from enzbench.rules.routines import Step, adjoint_steps
from enzbench.transforms.reverse.kept import total_bytes
from enzbench.transforms.reverse.sweep import ForwardSweep
from enzbench.transforms.shadow.routines import (
    active_matrices,
    copied_matrices,
    emit_steps,
    explain,
    matrix_names,
)


class _Emitted(NamedTuple):
    steps: list[Step]
    stand_ins: dict[str, Matrix]  # For the matrices that they read.


class RoutineAdjoints:
    def __init__(self, sweep: ForwardSweep) -> None:
        self.sweep = sweep
        self.waiting: dict[Op, _Emitted] = {}

    def emit(self, op: Op) -> None:
        active = active_matrices(self.sweep, op)
        steps, watched = adjoint_steps(op.code, active), ties_to_watch(op.code, active)
        if steps or watched:
            read = {view.of for step in steps for view in step.views if not view.is_derivative}
            read |= {"w", *(view.of for view in watched)} if watched else set()
            stand_ins = {
                name: Matrix(Value(PTR), rows, columns, twin(down), twin(across))
                for name, (_, rows, columns, down, across) in copied_matrices(self.sweep, op).items()
                if name in read
            }
            emit_steps(self.sweep, op, steps, stand_ins, Role.ADJOINT)
            self.waiting[op] = _Emitted(steps, stand_ins)

    def provide(
        self, forward: Region, backward: Region, overwrites: Overwrites, within: Op | None
    ) -> tuple[list[KeptBlock], list[MemoryObject]]:
        """Serves the routines that `forward` runs. Returns the copies, and the memory that is read again."""
        if not self.waiting:
            return [], []
        keeper = _Keeper(self.sweep, Nesting(forward), overwrites, within)

        def serve(b: Builder, copy: Op) -> list[Value] | None:
            if (op := copy.origin.primal) is None or op not in self.waiting:
                return None
            b.region.ops.append(copy)
            steps, stand_ins = self.waiting.pop(op)
            kept = [keeper.keep(b, op, copy, name, stand_in) for name, stand_in in stand_ins.items()]
            explain(self.sweep, op, steps, f"It keeps {'; '.join(kept) or 'nothing'}.")
            return []

        rewrite(forward, serve)
        replace_uses(backward, keeper.renaming)
        return keeper.copies, keeper.read_again


class _Keeper:
    def __init__(
        self, sweep: ForwardSweep, nesting: Nesting, overwrites: Overwrites, within: Op | None
    ) -> None:
        self.sweep, self.nesting, self.overwrites, self.within = sweep, nesting, overwrites, within
        self.renaming: dict[Value, Value] = {}
        self.copies: list[KeptBlock] = []
        self.read_again: list[MemoryObject] = []

    def keep(self, b: Builder, op: Op, copy: Op, name: str, stand_in: Matrix) -> str:
        """`b` stands just after `copy`, which runs `op`. Says what became of the matrix."""
        given, matrix = (matrices_in(op.code, each.operands)[name] for each in (op, copy))
        read = reference_to(
            next(each for each in accesses(op) if each.matrix == given), self.sweep.activity.memory
        )
        shown = matrix_names(op)[name]
        if overwrite := self.overwrites.after(read, self.sweep.function, self.within):
            matrix, outcome = self._copy(b, op, copy, shown, matrix, overwrite), f"a copy of {shown}"
        else:
            self.read_again += read.targets
            outcome = f"{shown} where it is"
        self.renaming.update(zip(stand_in, matrix, strict=True))
        return outcome

    def _copy(self, b: Builder, op: Op, copy: Op, shown: str, matrix: Matrix, overwrite: Overwrite) -> Matrix:
        element, loops = op.attrs["element"], tuple(self.nesting.loops_around(copy)[::-1])
        size = polynomial(matrix.rows) * polynomial(matrix.columns) * element.size
        reason = (
            f"the rule for `{op.code}` reads this matrix, and {_culprit(overwrite)} may overwrite it first"
        )
        count, total = formulas.total(loops, self.nesting), total_bytes(size, loops, self.nesting)
        is_bound = any(around.code == "if" for around in self.nesting.ops_around(copy))
        self.copies.append(
            KeptBlock("array", shown, op.origin.span, loops, count, total, reason, None, is_bound)
        )
        with b.at(op.derive(Role.TAPE_WRITE, f"{shown}: {reason}")):
            block = b.op("tape_alloc", matrix.bytes(b, element), type=PTR, name="copy", slot=self.copies[-1])
            saved = Matrix.by_rows(block, matrix.rows, matrix.columns)
            run(b, "matrix_copy", element, saved, matrix)
        return saved


def _culprit(overwrite: Overwrite) -> str:
    if overwrite.by is None:
        return "the caller"
    return f"line {overwrite.by.origin.span.line}" if overwrite.by.origin.span else "other code"
