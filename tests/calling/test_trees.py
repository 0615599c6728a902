"""Trees as the arguments, tangents, results and gradients of every transform."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pytest

import enzbench as ez
from tests.frontends.python.reference import differences


@dataclass(frozen=True, slots=True)
class Head:
    scale: float
    repeats: int

    def __post_init__(self):
        assert self.repeats > 0  # A derivative would not pass.


class Layer(NamedTuple):
    w: np.ndarray
    b: float


def tree(flat, name="small"):
    layers = [Layer(flat[:4].reshape(2, 2), flat[4]), {"w": flat[5:7].reshape(2, 1), "b": flat[7]}]
    return {"layers": layers, "head": Head(flat[8], 2), "name": name, "act": np.tanh}


def flat(params, axis=0):
    first, second = params["layers"]
    leaves = first.w, first.b, second["w"], second["b"], params["head"].scale
    return np.concatenate([np.reshape(leaf, (*np.shape(leaf)[:axis], -1)) for leaf in leaves], axis)


def predict(params, x):
    first, second = params["layers"]
    for w, b in (first, second.values()):
        x = params["act"](x @ w + b)
    for _ in range(params["head"].repeats):
        x = x * params["head"].scale
    return {"y": x, "name": params["name"]}


def loss(params, x):
    return np.sum(predict(params, x)["y"] ** 2)


def loss_and_more(params, x):
    return loss(params, x), [predict(params, x), 3]


P, V, X = np.cos(np.arange(9.0)) + 0.1, np.sin(np.arange(9.0)), np.array([0.3, -0.8])
SLOPES = differences(lambda p: loss(tree(p), X), P)


def close(got, expected):
    np.testing.assert_allclose(got, expected, rtol=1e-6, atol=1e-8)


def test_a_gradient_has_the_structure_and_the_classes_of_its_argument():
    gradient = ez.grad(loss)
    for found in (gradient(tree(P), X), gradient(tree(P.copy()), X)):  # The second takes a shortcut.
        close(flat(found), SLOPES)
        assert list(found) == ["layers", "head", "name", "act"]
        assert [type(node) for node in (found["layers"], *found["layers"], found["head"])] == [
            list,
            Layer,
            dict,
            Head,
        ]
        assert found["name"] is found["act"] is found["head"].repeats is None
    swapped = tree(P)
    swapped["layers"][1] = {"b": P[7], "w": P[5:7].reshape(2, 1)}  # Its values come in another order.
    with pytest.raises((ez.CompileError, ValueError)):
        gradient(swapped, X)
    assert ez.check(loss, tree(P), X).ok


def test_has_aux_passes_a_tree_on():
    (value, aux), gradient = ez.value_and_grad(loss_and_more, has_aux=True)(tree(P), X)
    close([value, *flat(gradient)], [loss(tree(P), X), *SLOPES])
    for found in (aux, *(ez.grad(loss_and_more, has_aux=True)(tree(P), X)[1] for _ in range(2))):
        close(found[0]["y"], predict(tree(P), X)["y"])
        assert (found[0]["name"], found[1]) == ("small", 3)
    with pytest.raises(ez.SignatureError, match="has_aux=True"):
        ez.grad(loss_and_more)(tree(P), X)
    with pytest.raises(ez.SignatureError, match="a tuple of two"):
        ez.grad(loss, has_aux=True)(tree(P), X)


def test_tangents_and_cotangents_are_matched_by_name():
    jacobian = differences(lambda p: predict(tree(p), X)["y"], P)
    direction = dict(reversed(tree(V).items())) | {"head": {"scale": V[8], "repeats": 0}}
    value, tangent = ez.jvp(predict, (tree(P), X), (direction, None))
    close(tangent["y"], jacobian @ V)
    assert (value["name"], tangent["name"]) == ("small", None)
    close(flat(ez.vjp(predict, tree(P), X)[1]({"name": None, "y": [2.0]})[0]), 2 * jacobian[0])
    close(flat(ez.jacobian(predict)(tree(P), X)["y"], 1), jacobian)
    with pytest.raises(ez.SignatureError, match=r"takes the entries \['layers', 'head', 'name', 'act'\]"):
        ez.jvp(predict, (tree(P), X), ({"layers": None}, None))


def test_second_derivatives_are_trees_of_trees():
    expected = differences(lambda p: flat(ez.grad(loss)(tree(p), X)), P)
    hessian = ez.hessian(loss)(tree(P), X)
    close(flat(hessian["head"].scale), expected[8])
    close(hessian["layers"][0].b["layers"][1]["w"].ravel(), expected[4, 5:7])
    assert hessian["name"] is hessian["head"].repeats is None
    direction = tree(V) | {"head": {"scale": V[8], "repeats": None}}
    close(flat(ez.hvp(loss, tree(P), direction, X)), expected @ V)


def product(p, x):
    return {"y": p["a"] * np.sum(p["more"][0] * x)}


def test_a_batch_maps_over_the_leaves():
    stack = {"a": np.array([1.0, 2.0, 3.0]), "more": [np.arange(6.0).reshape(3, 2)], "name": "shared"}
    close(ez.batch(product, (0, None))(stack, X)["y"], stack["a"] * (stack["more"][0] @ X))
    each = ez.batch(ez.grad(loss), (None, 0))(tree(P), np.array([2 * X, X]))
    close(flat(each, 1)[1], SLOPES)


def test_transforms_in_compiled_code_take_trees():
    def inner(p, x):
        one = {"a": p[0], "more": [p[1:3]], "count": 2}
        value, pullback = ez.vjp(product, one, x)
        back = pullback({"y": value["y"]})[0]
        forward = ez.jvp(product, (one, x), (back, None))[1]["y"]
        return forward + np.sum(ez.jacobian(product)(one, x)["y"]["more"][0]) + (back["count"] is None)

    def by_hand(p):
        y, slopes = p[0] * (p[1:3] @ X), np.array([p[1:3] @ X, *(p[0] * X)])
        return y * slopes @ slopes + slopes[1:].sum() + 1

    value, gradient = ez.value_and_grad(inner)(P[:3], X)
    close([value, *gradient], [by_hand(P[:3]), *differences(by_hand, P[:3])])


@dataclass
class Line:
    slope: float
    offset: float


def test_attributes_keep_their_order():
    product = ez.hvp(lambda p: p.slope**2 * p.offset, Line(1.0, 2.0), Line(1.0, 0.0))
    assert list(vars(product).items()) == [("slope", 4.0), ("offset", 2.0)]


class Series(NamedTuple):
    x: float
    terms: int


class Column:
    def __array__(self, dtype=None, copy=None):
        return X


def test_integers_stay_counts_or_become_constants_as_the_function_needs():
    def series(s):
        return sum(s.x**k for k in range(s.terms))

    def first_few(weights, count):
        return sum(weights[f"w{k}"] ** 2 for k in range(count))

    assert ez.grad(series)(Series(2.0, 3)) == Series(5.0, None)
    assert ez.grad(lambda p: p[0] * p[1])((2, 3.0)) == (3.0, 2.0)
    assert ez.grad(lambda p: p["a"] * p["b"])({"a": 2, "b": 3}) == {"a": 3.0, "b": 2.0}
    weights = {"w0": 1.0, "w1": 2.0}
    assert [ez.grad(first_few)(weights, count)["w1"] for count in (2, 1, 2)] == [4.0, 0.0, 4.0]
    close(ez.grad(lambda x: x @ x)(Column()), 2 * X)


def test_a_global_tree_is_read_at_each_call_and_may_hold_anything():
    settings = {"gain": 2.0, "notes": np.array(["a", "b"])}
    scaled = ez.jit(lambda x: settings["gain"] * x)
    programs = []
    for gain in (2.0, 3.0, 4.0):
        settings = settings | {"gain": gain}
        assert ez.grad(scaled)(1.0) == gain
        programs.append(scaled.stages())
    assert programs[1] is programs[2]  # A variable that is seen to be replaced is passed whole.
    settings["itself"] = settings
    assert ez.grad(scaled)(1.0) == 4.0


def test_a_global_tree_may_be_the_start_of_an_inner_descent():
    start = {"w": X, "line": Line(2.0, 0.0)}

    def trained(rate):
        p = start
        for _ in range(2):
            slopes = ez.grad(lambda p: p["line"].slope * p["w"] @ p["w"])(p)
            p = p | {"w": p["w"] - rate * slopes["w"]}
        return p["w"][0]

    close(ez.grad(trained)(0.1), -8 * (1 - 0.4) * X[0])


def test_without_examples_the_entries_are_guessed_from_their_use():
    def f(params, box):
        return params["k"] * params["w"][box.index] * np.sum(params["w"]) * box.size_x

    report = ez.explain(f)
    assert all(f"{name} (line" in report.why(name) for name in ('params["w"]', "box.size_x"))
