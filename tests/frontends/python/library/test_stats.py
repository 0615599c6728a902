"""Each method of each distribution against SciPy's, at the edges of its support too, and its derivatives."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import enzbench as ez
from enzbench.frontends.python.library.stats.families import FAMILIES
from tests.rules.test_routines import assert_close, slope

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

# The shapes of each, in terms of a number `a` between 0 and 1.
CONTINUOUS = """
    norm() halfnorm() lognorm(a) t(9*a) cauchy() halfcauchy() laplace() logistic() gumbel_r()
    uniform() expon() weibull_min(4*a) rayleigh() pareto(a) gamma(4*a) invgamma(a) chi2(8*a)
    beta(4*a,a)"""
DISCRETE = "poisson(a) bernoulli(a) binom(3,a) nbinom(2*a,a) geom(a)"
_OWN_LOGARITHMS = ("norm", "halfnorm", "lognorm", "laplace", "logistic", "gumbel_r", "expon")
POINTS = np.array([-np.inf, -30, -2.2, 0, 1e-9, 0.3, 1, 1.7, 2, 4, 25, np.nan])


def expressions():
    for text, density, placing in (CONTINUOUS, "pdf", "loc=loc, scale=scale"), (DISCRETE, "pmf", "loc=loc"):
        for word in text.split():
            name, shapes = word.strip(")").split("(")
            methods = [f"log{density}", "cdf", "logsf", *["logcdf", "sf"] * (name in _OWN_LOGARITHMS)]
            given = ", ".join(filter(None, ["x", shapes, placing]))
            yield from (f"stats.{name}.{method}({given})" for method in methods)


ROWS = list(expressions())
SOURCE = f"""
import numpy as np
from scipy import stats
def f(x, a, loc, scale):
    return np.array([{", ".join(ROWS)}])
"""


@pytest.fixture(scope="module")
def programs():
    plain = {}
    exec(SOURCE, plain)
    return plain["f"], ez.compile(SOURCE, "python").f


def test_values_at_the_edges_and_for_bad_parameters(programs):
    (plain, compiled), wrong = programs, []
    for parameters in (0.6, 0.0, 1.0), (0.25, 1.0, 0.5), (1.0, 0.0, 2.0), (0.0, 0.0, 1.0):
        found = np.transpose([compiled(x, *parameters) for x in POINTS])
        for row, ours, theirs in zip(ROWS, found, plain(POINTS, *parameters), strict=True):
            ours[(theirs == -np.inf) & (ours < -700)] = -np.inf  # SciPy's tail has underflowed.
            if not np.allclose(ours, theirs, rtol=1e-11, atol=1e-15, equal_nan=True):
                wrong.append(f"{row} with {parameters}: {ours}, not {theirs}")
    assert not wrong, "\n".join(wrong)
    assert np.isnan([compiled(x, -1.0, 0.0, -1.0) for x in POINTS]).all()
    assert {row.split(".")[1] for row in ROWS} | {"multivariate_normal", "dirichlet"} == set(FAMILIES)


def test_derivatives_inside_the_support_and_outside(programs):
    plain, compiled = programs
    is_discrete = np.array([row.endswith("loc=loc)") for row in ROWS])
    for x in -1.0, 0.5, 1.0, 2.0:
        p = np.array([x, 0.6, 0.0, 1.3])
        for v in np.array([0, 0.7, 0, -0.4]), np.array([1.0, 0, 0.3, 0]):
            value, found = ez.jvp(compiled, tuple(p), tuple(v))
            counts = np.isfinite(value) & ~(is_discrete & (v[0] != 0))
            assert_close(found[counts], slope(lambda p: plain(*p), p, v)[counts])
            assert np.isfinite(found).all()


def test_incomplete_functions_for_small_whole_and_large_shapes():
    def f(a, u):
        x = a * u
        return np.array(
            [stats.gamma.logcdf(x, a), stats.t.sf(4 * u - 4, a), stats.beta.logsf(u / (1 + u), a, a + 1)]
        )

    for a in 0.01, 1.0, 3.0, 40.0, 1e4:
        for u in np.exp(np.array([-3, -0.5, 0, 0.4, 1.1, 3]) / np.sqrt(1 + a)):
            value, by_shape = ez.jvp(f, (a, u), (a, None))
            assert_allclose(value, f(a, u), rtol=1e-9)
            assert_close(by_shape, slope(f, a, a, u), 1e-6)


PRIOR, CLOUD = (
    stats.gamma(2.0, scale=np.array([1.0, 3.0])),
    stats.multivariate_normal([0, 1], [[2, 1], [1, 2]]),
)


def posterior(p, y, counts):
    cov = np.outer(p[:2], p[:2]) + np.diag(p[2:])
    noise = stats.norm(p[:2], scale=p[2])
    mixture = np.log(stats.lognorm.pdf(y, p[0]) + stats.gamma.pdf(y, 2 + p[1], scale=p[2]) + noise.pdf(y))
    return (
        np.sum(mixture + noise.logcdf(-20 * y) / 99 + stats.t.logpdf(x=y, df=p[3]))
        + np.sum(stats.poisson.pmf(counts[:, None], p[:2]) + PRIOR.logpdf(p[2:]))
        + np.sum(stats.multivariate_normal.logpdf(y, mean=p[2:], cov=cov))
        + np.sum(stats.multivariate_normal(cov=p[0]).pdf(y[:, 0]))
        + CLOUD.logpdf(p[:2])
        + stats.dirichlet.logpdf(special.softmax(p), p)
    )


def test_a_model_to_second_order():
    p, v = np.array([0.7, 1.5, 2.0, 4.0]), np.array([1.0, -0.5, 0.3, 0.8])
    data = np.array([[0.0, -1.0], [0.4, 2.0], [1.0, 0.3]]), np.array([0, 3, 1])
    (value, gradient), (_, curvature) = ez.jvp(ez.value_and_grad(posterior), (p, *data), (v, None, None))
    assert_close(value, posterior(p, *data), 1e-13)
    assert_close(gradient, [slope(posterior, p, unit, *data) for unit in np.eye(4)])
    assert_close(curvature @ v, slope(lambda p: slope(posterior, p, v, *data, h=1e-3), p, v, h=1e-3), 1e-6)


def test_refusals():
    with pytest.raises(ez.CompileError, match="`cdf` is not among"):
        ez.jit(lambda x: stats.multivariate_normal.cdf(x))(1.0)
    with pytest.raises(ez.CompileError, match="`levy` is not supported"):
        ez.jit(lambda x: stats.levy.pdf(x))(1.0)
    with pytest.raises(ez.CompileError, match=r"takes \(loc, scale\)"):
        ez.jit(lambda x: stats.norm.pdf(x, sigma=2))(1.0)
