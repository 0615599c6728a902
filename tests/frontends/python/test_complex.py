"""Complex numbers in the language, and as the arguments and results of every transform."""

import cmath

import numpy as np
import pytest
from numpy.testing import assert_allclose

import enzbench as ez

Z = np.array([1 + 2j, 0.3 - 1j, -0.5 + 0.2j])
POLE = 0.5 - 2j


def holomorphic(z):
    return z**3 * cmath.exp(z)


def its_slope(z):
    return (3 + z) * z**2 * np.exp(z)


def test_transforms_of_one_number():
    z, slope = 1 + 1j, its_slope(1 + 1j)
    for _ in range(2):  # The second call may take a shortcut.
        value, tangent = ez.jvp(holomorphic, (z,), (2j,))
        assert type(value) is type(tangent) is complex
        assert_allclose([value, tangent], [holomorphic(z), 2j * slope])
    assert_allclose(ez.jvp(holomorphic, (z,), ([1, 1j],), width=2)[1], [slope, 1j * slope])
    assert_allclose(ez.vjp(holomorphic, z)[1](1j), [1j * np.conj(slope)])
    assert_allclose(ez.jacobian(holomorphic, mode="reverse")(z), slope)
    assert_allclose(ez.hessian(holomorphic)(z), (6 + 6 * z + z * z) * z * np.exp(z))
    assert_allclose(ez.batch(ez.grad(lambda z: holomorphic(z).real))(Z), np.conj(its_slope(Z)))
    assert ez.check(holomorphic, z).ok
    with pytest.raises(ez.SignatureError, match="returns a complex number"):
        ez.grad(holomorphic)(z)


def quartic(z, scale=1.0):
    return scale * np.sum(np.abs(z) ** 2) ** 2


def test_transforms_of_arrays():
    size, v = np.vdot(Z, Z).real, Z[::-1] * 1j
    for _ in range(2):
        assert_allclose(ez.grad(quartic)(Z), 4 * size * Z)
    assert_allclose(ez.grad(quartic)(Z.tolist()), 4 * size * Z)
    assert_allclose(ez.hvp(quartic, Z, v), 4 * size * v + 8 * np.vdot(Z, v).real * Z)
    assert_allclose(ez.jacobian(quartic, mode="forward")(Z), 4 * size * Z)
    single = ez.grad(quartic)(Z.astype(np.complex64)[::-1])
    assert single.dtype == np.complex64
    assert_allclose(single, 4 * size * Z[::-1], rtol=1e-6)
    assert ez.check(quartic, Z).ok
    with pytest.raises(ez.SignatureError, match="not holomorphic"):
        ez.hessian(quartic)(Z)


def response(z, w, t):
    return np.cumsum(z) * w, w * np.exp(1j * t), abs(w) * z.real


def test_jacobians_agree_inside_and_outside():
    def blocks(z, w, t):
        return ez.jacobian(response, (0, 2))(z, w, t)

    turned = POLE * np.exp(0.3j)
    expected = [np.tri(3) * POLE, np.zeros(3), np.zeros(3), 1j * turned, abs(POLE) * np.eye(3), np.zeros(3)]
    for found in (blocks(Z, POLE, 0.3), ez.jit(blocks)(Z, POLE, 0.3)):
        for got, want in zip([block for row in found for block in row], expected, strict=True):
            assert_allclose(got, want, atol=1e-14)


def mixed(x, z):
    """Variables that start out real, a list, a global, and writes through the parts."""
    total, psi, terms = 0, x, []
    for k in range(len(x)):
        psi = psi * (z - POLE) + 1j * x[k]
        terms.append(psi[k] if k else 1)
        total += terms[-1] ** k
    out = 2j * psi  # A write through a part must not be lost, as it would be if this stayed lazy.
    out.real = x
    out.imag += psi.real
    out.imag[1:] -= out.real[:-1]
    out /= z
    return abs(total + sum(terms) + out @ out)


def test_statements():
    x, z = np.array([0.3, -0.7, 1.1]), 0.4 + 0.9j
    assert_allclose(ez.jit(mixed)(x, z), mixed(x, z))
    assert ez.check(mixed, x, z).ok


def product(a, b, c):
    return np.sum(np.abs(a @ b @ c.real + c.imag.T @ a[0]) ** 2)


def test_large_products_run_on_blas():
    a, b, c = (
        np.random.default_rng(0).normal(size=(*shape, 2)) @ [1, 1j] for shape in [(2, 9, 9), (9, 9), (9, 9)]
    )
    value, by_b = ez.value_and_grad(product, 1)(a, b, c)
    assert_allclose(value, product(a, b, c))
    residual = a @ b @ c.real + c.imag.T @ a[0]
    assert_allclose(by_b, 2 * np.sum(a.conj().mT @ residual @ c.real.T, 0))
    assert "matrix_product" in ez.explain(product, a, b, c, show="ir").shadow_ir


def turn(z, w):
    return 0 * z + ez.stop_gradient(z * w)


@ez.forward_rule(turn)
def turn_forward(args, result, tangents):
    return tangents[0] * args[1] + args[0] * tangents[1]


@ez.reverse_rule(turn)
def turn_reverse(args, result, cotangent):
    return cotangent * np.conj(args[1]), np.sum(cotangent * np.conj(args[0]))


@pytest.mark.parametrize("z", [Z, Z[0]], ids=["array", "number"])
def test_custom_rules(z):
    assert_allclose(ez.jvp(turn, (z, POLE), (z, 1j))[1], z * POLE + 1j * z)
    by_z, by_w = ez.grad(lambda z, w: np.sum(turn(z, w)).real, (0, 1))(z, POLE)
    assert_allclose([*np.ravel(by_z), by_w], [*np.full(z.size, np.conj(POLE)), np.conj(np.sum(z))])


def test_calling_c():
    twice = ez.compile("#include <complex.h>\ndouble complex f(double complex z) { return z * z; }", "c").f
    assert_allclose(ez.grad(lambda z: (2 * twice(z)).real)(POLE), np.conj(4 * POLE))


def test_the_stepper_shows_whole_numbers():
    def folded(z, out):
        w = z * z
        out[0] = w
        return abs(out[0] + z)

    steps = ez.explain(folded, POLE, np.zeros(1, complex), argnums=0, show="ir").steps
    last = [step for step in steps if step.sweep == "forward"][-1].values
    assert (last["z"], last["w"], last["out"][0]) == (POLE, POLE**2, POLE**2)
    total = POLE**2 + POLE
    assert_allclose(steps[-1].adjoints["z"], np.conj(2 * POLE + 1) * total / abs(total))


def test_printing(capsys):
    def show(z):
        print(z, z[0], f"{z[1]:.2f}")

    show(Z)
    expected = capsys.readouterr().out
    ez.jit(show)(Z)
    assert capsys.readouterr().out == expected


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("return np.sort(z)", "`sort` does not take complex"),
        ("return np.floor(z)", "`floor` does not take complex"),
        ("return np.median([z[0], 1])", "`median` does not take complex"),
        ("return np.linalg.cholesky(np.diag(z))", "`cholesky` does not take complex"),
        ("return special.erf(z)", "`erf` does not take complex"),
        ("return max(z[0], 1)", "no order"),
        ("return z // 2", "no such operator"),
        ("return math.exp(z[0])", "a real number is needed"),
        ("return float(z[0])", "a real number is needed"),
        ("return z.astype(float)", "a real number is needed"),
        ("return x[z[0]]", "a real number is needed"),
        ("x[0] = z[0]", "a real number is needed"),
        ("np.exp(z, out=x)", "a real number is needed"),
        ("x *= z", "cannot put a result of type complex128"),
        ("return ez.jvp(np.sin, (x,), (z,))", "a complex derivative is given for a real value"),
    ],
)
def test_no_part_is_dropped(statement, message):
    imports = "import math, numpy as np, enzbench as ez; from scipy import special"
    with pytest.raises(ez.CompileError, match=f"line 3.*{message}"):
        ez.compile(f"{imports}\ndef f(x, z):\n    {statement}", "python").f(Z.real.copy(), Z)
