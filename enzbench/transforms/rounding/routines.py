"""The rounding errors of a routine.

A library's order of work is not known, so these are the classical bounds. They are in Higham,
Accuracy and Stability of Numerical Algorithms (2002).
"""

from collections.abc import Callable

from enzbench.ir.builder import Builder, constant, index
from enzbench.ir.core import Op, Value
from enzbench.ir.routines import ROUTINES, Matrix, matrices_in, run
from enzbench.ir.types import F64, PTR
from enzbench.rules.routines import tangent_steps
from enzbench.rules.terms import Term, call

# Takes y, a size and a number of roundings of that size. Gives y, as a value that may be off by so much.
Rounded = Callable[[Builder, Value, Value, float | Value], Value]


class RoundedRoutine:
    def __init__(self, rounded: Rounded, b: Builder, op: Op) -> None:
        self.rounded, self.b, self.op, self.element = rounded, b, op, op.attrs["element"]
        self.matrices, self.scratch = matrices_in(op.code, op.operands), list[Value]()

    def emit(self) -> None:
        code, target = self.op.code, next(iter(self.matrices.values()))
        if code.endswith("_product"):
            self._product()
        elif code in ("matrix_clear", "matrix_copy", "matrix_add", "matrix_add_lower", "lu_factor"):
            self._run()  # The error of the factors is counted where they are used.
            if code.startswith("matrix_add"):
                self._perturb(target, target, target, 1 + ROUTINES[code].is_scaled)
        else:
            self._backward_stable()
        for block in self.scratch:
            self.b.emit("free", [block])

    def _run(self) -> None:
        scale = self.op.operands[-1:] if ROUTINES[self.op.code].is_scaled else []
        run(self.b, self.op.code, self.element, *self.matrices.values(), *scale)

    def _product(self) -> None:
        """A sum of k terms is within k roundings of the sum of their magnitudes."""
        b, (target, left, _) = self.b, self.matrices.values()
        sizes = [self._magnitudes(matrix) for matrix in self.matrices.values()]
        scale = call("fabs", Term(b, self.op.operands[-1], "")).value
        run(b, "matrix_product", self.element, *sizes, scale)
        self._run()
        self._perturb(target, target, sizes[0], self._as_float(b.add(left.columns, index(1))))

    def _backward_stable(self) -> None:
        """Its results are exact for inputs that are off by n roundings of their largest element.

        Those of a triangular solve are off by n roundings of each element itself.
        """
        b, routine = self.b, ROUTINES[self.op.code]
        longest: Value = index(1)
        for length in self.op.operands[: len(routine.lengths)]:
            longest = b.op("intrinsic", longest, length, function="smax")
        count = self._as_float(b.add(longest, index(1)))
        steps = tangent_steps(self.op.code, self.matrices)
        inputs = {view.of for step in steps for view in step.derivatives if not view.scratch_name}
        for name, effects, _ in (
            each for each in routine.matrices if each.name in inputs and "reads" in each.effects
        ):
            given = self.matrices[name]
            self.matrices[name] = given if "writes" in effects else self._new(given)
            sizes = given if self.op.code in ("lower_solve", "upper_solve") else self._largest(given)
            self._perturb(self.matrices[name], given, sizes, count)
        self._run()
        for name, effects, _ in routine.matrices:
            if name in inputs and effects != "reads":
                result = self.matrices[name]
                self._perturb(result, result, result, 1)

    def _as_float(self, count: Value) -> Value:
        return self.b.cast("sitofp", count, F64)

    def _new(self, like: Matrix) -> Matrix:
        self.scratch.append(self.b.op("malloc", like.bytes(self.b, self.element), type=PTR))
        return Matrix.by_rows(self.scratch[-1], like.rows, like.columns)

    def _fill(self, matrix: Matrix, value_at: Callable[[Value, Value], Value]) -> None:
        b = self.b

        def store(i: Value, j: Value) -> None:
            b.store(value_at(i, j), matrix.at(b, i, j, self.element))

        matrix.fold(b, [], store)

    def _get(self, matrix: Matrix, i: Value, j: Value) -> Value:
        return self.b.load(matrix.at(self.b, i, j, self.element), self.element)

    def _magnitude(self, matrix: Matrix, i: Value, j: Value) -> Term:
        return call("fabs", Term(self.b, self.b.op("stop_gradient", self._get(matrix, i, j)), ""))

    def _magnitudes(self, matrix: Matrix) -> Matrix:
        sizes = self._new(matrix)
        self._fill(sizes, lambda i, j: self._magnitude(matrix, i, j).value)
        return sizes

    def _largest(self, matrix: Matrix) -> Value:
        def larger(i: Value, j: Value, most: Value) -> list[Value]:
            return [call("fmax", Term(self.b, most, ""), self._magnitude(matrix, i, j)).value]

        return matrix.fold(self.b, [constant(self.element, 0)], larger)[0]

    def _perturb(self, target: Matrix, source: Matrix, sizes: Matrix | Value, count: float | Value) -> None:
        def rounded(i: Value, j: Value) -> Value:
            size = self._get(sizes, i, j) if isinstance(sizes, Matrix) else sizes
            return self.rounded(self.b, self._get(source, i, j), size, count)

        self._fill(target, rounded)
