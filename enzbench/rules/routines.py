"""The derivative of each routine, in terms of routines.

A rule lists the steps that bring the tangents up to date, once the routine itself has run. Each step is
linear in the tangents, so the adjoint is the same list backwards, with each step transposed. The steps are
routines with rules of their own, which gives every order. The formulas are in Giles (2008) and Murray (2016).
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import NamedTuple

from enzbench.ir.fourier import TRANSFORMS
from enzbench.ir.routines import ROUTINES


@dataclass(frozen=True)
class View:
    """One of the routine's matrices or its derivative, or scratch memory of the same shape."""

    of: str  # The parameter.
    is_derivative: bool = False
    scratch_name: str = ""
    is_transposed: bool = False
    is_diagonal: bool = False
    is_square: bool = False  # Scratch memory with as many columns as the parameter has rows.

    @property
    def d(self) -> "View":
        return replace(self, is_derivative=True)

    @property
    def T(self) -> "View":
        return replace(self, is_transposed=not self.is_transposed)

    @property
    def diagonal(self) -> "View":
        return replace(self, is_diagonal=True)

    @property
    def whole(self) -> "View":
        return replace(self, is_transposed=False, is_diagonal=False)

    def scratch(self, name: str) -> "View":
        """It starts as zeros."""
        return replace(self.d, scratch_name=name)

    def square(self, name: str) -> "View":
        return replace(self.scratch(name), is_square=True)


class Step(NamedTuple):
    """It changes its first view, which is a derivative, and reads one other derivative at most."""

    code: str
    views: tuple[View, ...]
    scale: float | None  # None for the scale of the routine that is being differentiated.

    @property
    def derivatives(self) -> list[View]:
        return [view.whole for view in self.views if view.is_derivative]


def step(code: str, *views: View, scale: float | None = 1.0) -> Step:
    return Step(code, views, scale)


Rule = Callable[..., list[Step]]
RULES: dict[str, Rule] = {}
_OWN_TRANSPOSES = {"matrix_clear", "over_gaps", "over_sums", "over_values"}


def rule(*codes: str) -> Callable[[Rule], Rule]:
    """The function takes the routine's code, and a view of each matrix."""

    def register(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(codes, function))
        return function

    return register


@rule("matrix_clear")
def _clear(code: str, c: View) -> list[Step]:
    return [step(code, c.d)]


@rule("matrix_copy")
def _copy(code: str, c: View, a: View) -> list[Step]:
    return [step("matrix_clear", c.d), step("matrix_add", c.d, a.d)]


@rule("matrix_add", "matrix_add_lower")
def _add(code: str, c: View, a: View) -> list[Step]:
    return [step(code, c.d, a.d, scale=None)]


@rule("matrix_product", "strong_product")
def _product(code: str, c: View, a: View, b: View) -> list[Step]:
    return [step(code, c.d, a.d, b, scale=None), step(code, c.d, a, b.d, scale=None)]


@rule("ordered_product")
def _ordered_product(code: str, c: View, a: View, b: View) -> list[Step]:
    """Derivatives may be summed in any order."""
    return _product("matrix_product", c, a, b)


@rule("lower_solve", "upper_solve")
def _triangular_solve(code: str, x: View, a: View) -> list[Step]:
    part = a.scratch("M")
    triangle = (part, a.d) if code == "lower_solve" else (part.T, a.d.T)
    return [
        step("matrix_add_lower", *triangle),
        step("matrix_product", x.d, part, x, scale=-1.0),
        step(code, x.d, a),
    ]


@rule("cholesky")
def _cholesky(code: str, low: View) -> list[Step]:
    """L′ = L·Φ(L⁻¹·A′·L⁻ᵀ), where A′ is its lower triangle mirrored. Φ is `tril` with half the diagonal."""
    whole, half = low.scratch("S"), low.scratch("Φ")
    return [
        step("matrix_add_lower", whole, low.d),
        step("matrix_add_lower", whole.T, low.d),
        step("matrix_add", whole.diagonal, low.d.diagonal, scale=-1.0),
        step("lower_solve", whole, low),
        step("lower_solve", whole.T, low),
        step("matrix_add_lower", half, whole),
        step("matrix_add", half.diagonal, whole.diagonal, scale=-0.5),
        step("matrix_clear", low.d),
        step("matrix_product", low.d, low, half),
    ]


@rule("lu_factor")
def _factor(code: str, lu: View, pivots: View, a: View) -> list[Step]:
    """The derivative goes round the factors, from `a` straight to what is computed with them."""
    return [step("matrix_clear", lu.d), step("matrix_clear", pivots.d)]


@rule("lu_solve", "lu_solve_transposed")
def _solve(code: str, x: View, a: View, lu: View, pivots: View) -> list[Step]:
    change = a.d if code == "lu_solve" else a.d.T
    return [step("matrix_product", x.d, change, x, scale=-1.0), step(code, x.d, a, lu, pivots)]


@rule("log_determinant")
def _log_determinant(code: str, total: View, a: View, lu: View, pivots: View) -> list[Step]:
    """The trace of A⁻¹·A′."""
    ratio = a.scratch("M")
    return [
        step("matrix_add", ratio, a.d),
        step("lu_solve", ratio, a, lu, pivots),
        step("matrix_add", total.d, ratio.diagonal),
    ]


@rule(*TRANSFORMS)
def _fourier(code: str, *views: View) -> list[Step]:
    return [step(code, *(view.d for view in views))]


def tangent_steps(code: str, active: Collection[str]) -> list[Step]:
    """Without the steps that would read a zero, or change a derivative that nobody wants."""
    views = [View(matrix.name) for matrix in ROUTINES[code].matrices]
    nonzero, steps = {view.d for view in views if view.of in active}, []
    for each in RULES[code](code, *views):
        target, *sources = each.derivatives
        if nonzero.issuperset(sources) and (target in nonzero or (target.scratch_name and sources)):
            nonzero.add(target)
            steps.append(each)
    read, wanted = set[View](), list[Step]()
    for each in reversed(steps):
        if not each.views[0].scratch_name or each.derivatives[0] in read:
            read.update(each.derivatives)
            wanted.insert(0, each)
    return wanted


def adjoint_steps(code: str, active: Collection[str]) -> list[Step]:
    return [_transposed(each) for each in reversed(tangent_steps(code, active))]


def _transposed(linear: Step) -> Step:
    code, views = linear.code, linear.views
    match code, views:
        case "matrix_product" | "strong_product", (c, a, b):
            views = (a, c, b.T) if a.is_derivative else (b, a.T, c)
        case _ if code in TRANSFORMS:
            code, views = TRANSFORMS[code].transpose, views[::-1]
        case "matrix_add" | "matrix_add_lower", (c, a):
            views = a, c
        case "lower_solve" | "upper_solve", (x, a):
            code, views = "upper_solve" if code == "lower_solve" else "lower_solve", (x, a.T)
        case "lu_solve" | "lu_solve_transposed", _:
            code = "lu_solve_transposed" if code == "lu_solve" else "lu_solve"
        case "scale_columns", (c, a, w):
            code, views = (code, (a, c, w)) if a.is_derivative else ("column_products", (w, a, c))
        case "column_products", (w, a, b):
            code, views = "scale_columns", (a, b, w) if a.is_derivative else (b, a, w)
        case _:
            assert code in _OWN_TRANSPOSES, f"`{code}` has no transpose"
    return Step(code, views, linear.scale)


def reaches(code: str, source: str, target: str) -> bool:
    """Whether the derivative of one matrix flows into that of another."""
    return any(View(source).d in each.derivatives[1:] for each in tangent_steps(code, {source, target}))
