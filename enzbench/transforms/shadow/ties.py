"""What becomes of a derivative where eigenvalues or singular values are tied.

The tied vectors are then one basis among many. A function has a derivative there only if the choice does not
matter to it. Reverse mode can tell that from the adjoints, and raises. Forward mode cannot, and warns.
"""

from collections.abc import Callable, Mapping, Sequence

from enzbench.ir.builder import Builder, constant, index
from enzbench.ir.core import Module, Op, Value
from enzbench.ir.failure import Site
from enzbench.ir.routines import Matrix, run
from enzbench.ir.types import PTR

_APART = "move the values apart by a small change of the matrix, or use solve, pinv or expm"
_THIN = "ask for the thin factors (full_matrices=False), and write I − U·Uᵀ for the projection on the rest"


class TieWatch:
    def __init__(
        self,
        b: Builder,
        module: Module,
        op: Op,
        primals: Mapping[str, Matrix],
        lanes: Mapping[str, Sequence[Matrix]],
    ) -> None:
        """`lanes` has the derivatives of the values `w` and of the vectors, where those are active."""
        self.b, self.module, self.element, self.primals = b, module, op.attrs["element"], primals
        self.w, self.of_values = primals["w"], lanes.get("w", ())
        self.of_vectors = {name: each for name, each in lanes.items() if name != "w"}
        self.cause, self.hint = {
            "any_basis": ("the extra vectors of this square factor are one basis among many", _THIN),
            "svd": ("singular values repeat here", _APART),
        }.get(op.code, ("eigenvalues repeat here", _APART))

    def after_tangents(self) -> None:
        """The rule does not turn tied vectors into each other, as a matrix built from both would need."""
        if self.of_values and self.of_vectors:
            effect = "the tangents of their vectors are NaN"
        else:
            effect = f"the tangent is right only if the result {self._condition}"

        def warn() -> None:
            for lanes in self.of_vectors.values() if self.of_values else ():
                for lane in lanes:
                    self._run("spoil_ties", lane, self.w)
            hint = f"reverse mode tests for that; or {self.hint}"
            self.b.warn(self.module, self._site("EnzymeWarning", f"so {effect}", hint))

        self.b.if_(self._finds(lambda count: self._run("count_ties", count, self.w)), warn)

    def before_adjoints(self) -> None:
        if self.of_values and self.of_vectors:
            effect = "so a derivative through both them and their vectors cannot be found"
        else:
            effect = f"so there is a derivative only if the result {self._condition}, which is not so"
        site = self._site("NoDerivativeError", effect, self.hint)
        self.b.if_(
            self._finds(lambda count: self._run("count_ties", count, self.w)),
            lambda: self.b.raise_if(self._finds(self._count_dependences), self.module, site),
        )

    @property
    def _condition(self) -> str:
        return "treats them alike, as a sum does" if self.of_values else "is the same in every basis"

    def _site(self, error: str, effect: str, hint: str) -> Site:
        return Site.at(self.b.origin.span, error, f"{self.cause}, {effect}", hint)

    def _count_dependences(self, count: Matrix) -> None:
        for lane in self.of_values:
            if self.of_vectors:
                self._run("count_used_ties", count, lane.T, self.w)
            else:  # As equal columns, the adjoints are symmetric just where they are equal.
                self._run("count_skew_ties", count, lane._replace(columns=lane.rows, across=index(0)), self.w)
        for lanes in zip(*self.of_vectors.values(), strict=True):
            if self.of_values:
                for lane in lanes:
                    self._run("count_used_ties", count, lane, self.w)
            else:
                self._count_turns(count, lanes)

    def _count_turns(self, count: Matrix, adjoints: Sequence[Matrix]) -> None:
        """Turning vector i towards vector j changes the result by the skew part of Vᵀ·V′."""
        turns = self._zeros(self.w.rows)
        for name, adjoint in zip(self.of_vectors, adjoints, strict=True):
            self._run("matrix_product", turns, self.primals[name].T, adjoint, 1.0)
        self._run("count_skew_ties", count, turns, self.w)
        self.b.emit("free", [turns.pointer])

    def _finds(self, add_to: Callable[[Matrix], None]) -> Value:
        count = self._zeros(index(1))
        add_to(count)
        found = self.b.load(count.pointer, self.element, "ties")
        self.b.emit("free", [count.pointer])
        return self.b.compare("ogt", found, constant(self.element, 0))

    def _zeros(self, n: Value) -> Matrix:
        size = self.b.multiply(self.b.multiply(n, n), index(self.element.size))
        return Matrix.by_rows(self.b.op("malloc", size, type=PTR, name="ties", zeroed=True), n, n)

    def _run(self, code: str, *arguments: Matrix | float) -> None:
        run(self.b, code, self.element, *arguments)
