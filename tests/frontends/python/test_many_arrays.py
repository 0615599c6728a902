"""A loop over a long list of like arrays has one body for all of them, where that means the same."""

import numpy as np
import pytest

import enzbench as ez

random = np.random.default_rng(0)
RAGGED = [random.normal(size=3 + k) for k in range(10)]
LAYERS = [random.normal(size=(2 + k, 3 + k)) / 3 for k in range(10)]


def decay(ws):
    total = 0
    for w in ws:
        if w[0] > 0.5:
            continue
        total += np.sum(w * w) * w[-1]
    return total + sum(np.sum(np.sin(w)) for w in ws)


def network(ws):
    h = np.ones(2)
    for w in ws:
        h = np.tanh(h @ w)
    return np.sum(h)


def in_place(ws):
    previous = ws[-1]
    for w in ws:
        w *= np.cos(previous[0] * w)
        previous = w
    return np.sum(ws[3]) + np.sum(w)


def number_becomes_array(ws):
    h = 1.0
    for w in ws:
        h = np.sin(h + w[:3])
    return np.sum(h)


def gains_an_axis(ws):
    h = ws[0][:2]
    for w in ws:
        h = np.sin(h * w[0])[None]
    return np.sum(h)


@pytest.mark.parametrize(
    ("f", "ws"),
    [(network, LAYERS), *((f, RAGGED) for f in (decay, in_place, number_becomes_array, gains_an_axis))],
)
def test_value_and_gradient_agree_with_numpy(f, ws):
    directions = [random.normal(size=w.shape) for w in ws]

    def along(step):
        return f([w + step * d for w, d in zip(ws, directions, strict=True)])

    value, gradient = ez.value_and_grad(f)(ws)
    slope = sum(np.sum(g * d) for g, d in zip(gradient, directions, strict=True))
    assert value == pytest.approx(along(0))
    assert slope == pytest.approx((along(1e-6) - along(-1e-6)) / 2e-6, rel=1e-6)


def test_the_body_is_compiled_once():
    assert 0 < ez.explain(network, LAYERS, show="ir").shadow_ir.count("@llvm.tanh") < len(LAYERS)
