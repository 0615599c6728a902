"""The rules of the decompositions, as steps like those of `routines.py`.

The formulas are in Giles (2008) for `eigh`, Townsend (2016) for `svd`, Walter and Lehmann (2018) for `qr`,
and Golub and Pereyra (1973) for the pseudo-inverse.
"""

from collections.abc import Collection

from enzbench.ir.routines import EIGH
from enzbench.rules.routines import Step, View, rule, step

# The routines whose vectors are not unique where their values `w` are tied, each with those vectors.
_VECTORS = {**dict.fromkeys(EIGH, ("V",)), "svd": ("U", "V"), "any_basis": ("N",)}


def ties_to_watch(code: str, active: Collection[str]) -> list[View]:
    """The derivatives that a tie could leave undefined."""
    if code not in _VECTORS or not ("A" in active or code == "any_basis"):
        return []
    return [View(name).d for name in ("w", *_VECTORS[code]) if name in active]


def _cleared(*views: View) -> list[Step]:
    return [step("matrix_clear", view.d) for view in views]


@rule(*EIGH)
def _eigh(code: str, w: View, v: View, a: View) -> list[Step]:
    """In the basis V, the diagonal of A′ moves the values, and the rest of it turns the vectors."""
    moved, turned = a.scratch("T"), a.scratch("P")
    return [
        step("matrix_product", moved, a.d, v),
        *_cleared(w, v),
        step("column_products", w.d, v, moved),
        step("matrix_product", turned, v.T, moved),
        step("over_gaps", turned, w),
        step("matrix_product", v.d, v, turned),
    ]


@rule("svd")
def _svd(code: str, w: View, u: View, v: View, a: View) -> list[Step]:
    """The symmetric part G of P = Uᵀ·A′·V turns U and V alike, and its skew part H turns them apart."""
    left, right = u.scratch("T"), v.scratch("S")
    inner, alike, apart = w.square("P"), w.square("G"), w.square("H")

    def turn(basis: View, moved: View, within: View, sign: float) -> list[Step]:
        return [
            step("matrix_product", moved, basis, within, scale=-1.0),
            step("over_values", moved, w),
            step("matrix_add", basis.d, moved),
            step("matrix_product", basis.d, basis, alike),
            step("matrix_product", basis.d, basis, apart, scale=sign),
        ]

    return [
        step("matrix_product", left, a.d, v),
        step("matrix_product", right, a.d.T, u),
        *_cleared(w, u, v),
        step("column_products", w.d, u, left),
        step("matrix_product", inner, u.T, left),
        step("matrix_add", alike, inner, scale=0.5),
        step("matrix_add", alike, inner.T, scale=0.5),
        step("over_gaps", alike, w),
        step("matrix_add", apart, inner, scale=0.5),
        step("matrix_add", apart, inner.T, scale=-0.5),
        step("over_sums", apart, w),
        *turn(u, left, inner, 1.0),
        *turn(v, right, inner.T, -1.0),
    ]


@rule("qr")
def _qr(code: str, q: View, r: View, a: View) -> list[Step]:
    """C = Qᵀ·A′·R⁻¹ is a skew matrix, Qᵀ·Q′, plus an upper triangle, Ψ = R′·R⁻¹."""
    moved, inner, upper = a.scratch("T"), r.scratch("C"), r.scratch("Ψ")
    return [
        step("matrix_add", moved, a.d),
        step("lower_solve", moved.T, r.T),
        step("matrix_product", inner, q.T, moved),
        step("matrix_add_lower", upper.T, inner.T),
        step("matrix_add_lower", upper.T, inner),
        step("matrix_add", upper.diagonal, inner.diagonal, scale=-1.0),
        *_cleared(q, r),
        step("matrix_product", r.d, upper, r),
        step("matrix_add", q.d, moved),
        step("matrix_product", q.d, q, upper, scale=-1.0),
    ]


@rule("pseudo_inverse")
def _pseudo_inverse(code: str, x: View, gram: View, a: View) -> list[Step]:
    """X′ = −X·A′·X + G·A′ᵀ·(I − A·X) + (I − X·A)·(X·A′)ᵀ·X, with no product of m by m."""
    inner, factor, back, outer = x.square("N"), x.square("M"), a.scratch("B"), x.scratch("D")
    return [
        step("matrix_product", inner, x, a.d),
        step("matrix_product", back, a, inner.T),
        step("matrix_product", outer, gram, a.d.T),
        step("matrix_add", factor, inner.T),
        step("matrix_add", factor, inner, scale=-1.0),
        step("matrix_product", factor, x, back, scale=-1.0),
        step("matrix_product", factor, outer, a, scale=-1.0),
        step("matrix_product", outer, factor, x),
        *_cleared(x, gram),
        step("matrix_add", x.d, outer),
        step("matrix_product", gram.d, outer, x.T),
        step("matrix_product", gram.d, x, outer.T),
    ]


@rule("svd_bases", "qr_basis")
def _bases(code: str, *matrices: View) -> list[Step]:
    return _cleared(*matrices[:-1])


@rule("scale_columns", "column_products")
def _bilinear(code: str, c: View, a: View, b: View) -> list[Step]:
    return [step(code, c.d, a.d, b, scale=None), step(code, c.d, a, b.d, scale=None)]


@rule("over_gaps", "over_sums", "over_values")
def _quotient(code: str, x: View, w: View) -> list[Step]:
    by_rows = step("scale_columns", x.d.T, x.T, w.d, scale=1.0 if code == "over_gaps" else -1.0)
    return [
        step("scale_columns", x.d, x, w.d, scale=-1.0),
        *[by_rows] * (code != "over_values"),
        step(code, x.d, w),
    ]


@rule("any_basis", "spoil_ties", "count_ties", "count_used_ties", "count_skew_ties")
def _leaves_derivatives(code: str, *matrices: View) -> list[Step]:
    return []
