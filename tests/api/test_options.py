"""Which options hold where: in reports, and in transforms inside transforms."""

import numpy as np
import pytest

import enzbench as ez


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def options_of_inner_derivatives(f, *args, **options):
    lowered = ez.jit(f, **options).call(args).callee.lowered
    return [derivative.request.options for derivative in lowered.derivatives]


made_outside = ez.grad(sigmoid, strong_zero=True)
with_its_own = ez.jit(sigmoid, strong_zero=True)
compiled_again = ez.jit(ez.grad(sigmoid), strong_zero=True)


def every_way(z):
    return (
        ez.grad(sigmoid, strong_zero=True)(z),
        ez.value_and_grad(sigmoid, strong_zero=True)(z)[1],
        ez.vjp(sigmoid, z, strong_zero=True)[1](1.0)[0],
        ez.jacobian(sigmoid, strong_zero=True)(z),
        made_outside(z),
        compiled_again(z),
        ez.grad(with_its_own)(z),
        ez.grad(with_its_own, strong_zero=False)(z),
        ez.grad(sigmoid)(z),
    )


def test_an_inner_transform_keeps_its_options():
    np.testing.assert_array_equal(ez.jit(every_way)(-800.0), (0.0,) * 7 + (np.nan,) * 2)


def slope(z):
    return ez.grad(sigmoid, tape="all")(z)


def curvature_and_slope(z):
    return ez.grad(slope, atomic=True, tape="recompute")(z) + slope(z)


def test_the_rest_come_from_the_nearest_transform_around_it():
    found = options_of_inner_derivatives(curvature_and_slope, 1.0, fuse=False)
    assert {(o.tape, o.atomic, o.fuse) for o in found} == {
        ("all", True, False),
        ("recompute", True, False),
        ("all", False, False),
    }


def test_a_transform_of_a_transform_overrides_only_its_own_options():
    (inner,) = options_of_inner_derivatives(ez.grad(sigmoid, tape="mincut"), 1.0, tape="all", atomic=True)
    assert (inner.tape, inner.atomic) == ("mincut", True)


def relax(x):
    u = x.copy()
    for _ in range(2000):
        u -= 1e-3 * np.sin(u)
    return u.sum()


def test_an_inner_checkpoint_saves_memory():
    x, before = np.linspace(0.1, 1, 500), ez.memory_limit()
    expected = ez.grad(relax)(x)
    ez.memory_limit(3 << 20)
    try:
        np.testing.assert_allclose(ez.jit(lambda x: ez.grad(relax, checkpoint=30)(x))(x), expected)
    finally:
        ez.memory_limit(before)


@pytest.mark.parametrize(
    ("f", "outer", "message"),
    [
        (lambda z: ez.grad(sigmoid, fastmath=False)(z), {"fastmath": True}, "has fastmath=False"),
        (lambda z: ez.grad(sigmoid, checks=True)(z), {"checks": False}, "has checks=True"),
        (lambda z: ez.grad(sigmoid, strongzero=True)(z), {}, "did you mean `strong_zero`"),
        (lambda z: ez.grad(sigmoid, checkpoint=int(z))(z), {}, "must be known"),
        (lambda z: ez.grad(ez.jit(sigmoid, tape="all"))(z), {}, "ez.jit cannot take `tape`"),
    ],
)
def test_an_option_that_cannot_be_honoured_is_refused(f, outer, message):
    with pytest.raises(ez.CompileError, match=message):
        ez.jit(f, **outer)(1.0)


def test_a_report_fuses_only_when_asked():
    def fuses(f, **options):
        return ez.explain(f, **options)._explanation.derivative.request.options.fuse

    assert ez.jit(sigmoid).options.fuse
    assert not fuses(sigmoid)
    assert fuses(sigmoid, fuse=True)
    assert fuses(ez.jit(sigmoid, fuse=True))
    assert not fuses(ez.jit(sigmoid, fuse=True), fuse=False)
