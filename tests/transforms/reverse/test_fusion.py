"""A fused sum gives the value and the gradient of the taped one, from far less memory."""

import numpy as np
import pytest

import enzbench as ez
from tests.reference import differences

TERM = "np.sqrt(np.sqrt(x[i]) / x[i - 1])"
LOOP = f"for i in range(len(x)):\n        s += {TERM}\n    "
# The sum's share in the result is known before its loop in the first group, and only after it in the second.
EARLY = {
    "plain": f"{LOOP}return s",
    "mean": f"{LOOP}return x[0] - 3 * s / len(x)",
    "chained": f"{LOOP}{LOOP}return s",
    "chosen": f"{LOOP}return s if len(x) > 4 else 2 * s + x[1]",
    "nested": f"for k in range(3):\n     for i in range(len(x) - k):\n      s -= {TERM}\n    return s",
}
LATE = {
    "decaying": f"for i in range(len(x)):\n        s = 0.99 * s + {TERM}\n    return s",
    "weighted": f"{LOOP}w = 0.0\n    for k in range(len(x)):\n        w += 1 / (k + 1)\n    return s * w",
}


@pytest.mark.parametrize("name", EARLY | LATE)
def test_value_and_gradient(name):
    f = ez.compile(f"import numpy as np\ndef f(x):\n    s = 0.0\n    {(EARLY | LATE)[name]}").f
    for size in (3, 37):
        x = np.linspace(0.2, 1.7, size)
        value, gradient = ez.value_and_grad(f)(x)
        assert value == f(x)
        np.testing.assert_allclose(gradient, differences(f, x), rtol=1e-6, atol=1e-8)
        np.testing.assert_allclose(ez.grad(f)(x), gradient, rtol=1e-12)
    reports = [ez.explain(f, np.ones(1000), fuse=fuse) for fuse in (True, False)]
    assert reports[0].tape.bytes * 100 < reports[1].tape.bytes
    assert ("It runs twice" in str(reports[0])) == (name in LATE)


def test_a_table_that_is_filled_row_by_row_is_not_scratch():
    def energy(x):
        table, total = np.zeros((len(x), len(x))), 0.0
        for row in range(len(x)):
            for i in range(len(x)):
                table[row, :] = x * x[i]
                total += np.sum(table**2)
        return total

    x = np.array([1.0, 2.0, 3.0])
    np.testing.assert_allclose(ez.grad(energy)(x), differences(energy, x), rtol=1e-6)


def test_a_sum_inside_a_checkpointed_loop_counts_once():
    def drift(x):
        u, total = x.copy(), 0.0
        for _ in range(9):
            u[:] = np.sin(u)
            total += u[0] * u[1]
            for i in range(len(x)):
                total += np.cos(x[i])
        return total

    x = np.array([1.0, 2.0, 3.0])
    value, gradient = ez.value_and_grad(drift, checkpoint=2)(x)
    assert value == pytest.approx(drift(x), rel=1e-14)
    np.testing.assert_allclose(gradient, differences(drift, x), rtol=1e-6)
