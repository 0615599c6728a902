"""The fast path gives what the general path gives, and declines every call that its plan does not cover."""

import gc
import pickle
import sys
from collections import namedtuple

import numpy as np
import pytest

import enzbench as ez
from enzbench.calling.call import Call

Spring = namedtuple("Spring", "k rest")


@pytest.fixture
def general_calls(monkeypatch):
    """Grows with each call that takes the general path."""
    calls, convert = [], Call.__init__
    monkeypatch.setattr(Call, "__init__", lambda *args: calls.append(convert(*args)))
    return calls


def energy(spring, x, n, squared):
    x[0] *= 2
    return spring.k * n * np.sum((x - spring.rest) ** 2 if squared else x)


def several(spring, x, n, squared):
    return energy(spring, x, n, squared), (x * spring.k, n), [spring.k * v for v in x]


def arguments(length):
    return Spring(3.0, np.float32(0.5)), np.arange(1.0, length + 1), np.int32(2), np.True_


WAYS = {
    "primal": lambda *args: ez.jit(several)(*args),
    "gradient": lambda *args: ez.value_and_grad(energy, (0, 1))(*args),
    "jvp": lambda *args: ez.jvp(several, args, (Spring(1.0, None), args[1] / 4, None, None)),
    "wide jvp": lambda *args: ez.jvp(several, args, (None, np.eye(2, len(args[1])), None, None), width=2),
}


@pytest.mark.parametrize("way", WAYS)
def test_both_paths_agree_in_values_types_and_effects(way, general_calls):
    first, second = arguments(3), arguments(3)
    assert repr(WAYS[way](*first)) == repr(WAYS[way](*second))
    assert first[1].tolist() == second[1].tolist() == [2 if way == "primal" else 1, 2, 3]
    WAYS[way](*arguments(7))
    assert len(general_calls) == 1


def cubes(x):
    return np.sum(x**3)


def misaligned(x):
    view = np.zeros(x.nbytes + 1, np.uint8)[1:].view(x.dtype)
    view[:] = x
    return view


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x[::-1],
        lambda x: np.repeat(x, 2)[::2],
        lambda x: x.astype(np.float32),
        lambda x: x.astype(np.int64),
        lambda x: x.reshape(2, 2),
        lambda x: x.tolist(),
        misaligned,
    ],
)
def test_another_layout_takes_the_general_path(change, general_calls):
    x, slope = np.arange(4.0), ez.grad(cubes)
    slope(x)
    general_calls.clear()
    given = change(x)
    np.testing.assert_array_equal(ez.grad(cubes)(given), 3 * np.array(given, float) ** 2)
    assert general_calls


def test_an_unpickled_or_empty_array_takes_the_fast_path(general_calls):
    slope = ez.grad(cubes)
    slope(np.ones(2))
    general_calls.clear()
    assert slope(pickle.loads(pickle.dumps(np.arange(3.0)))).tolist() == [0, 3, 12]
    assert slope(np.ones(0)).shape == (0,)
    assert not general_calls


def test_no_reference_is_kept_or_lost():
    def pick(x, k):
        return x[k] * scale[0]

    x, scale, both = np.ones(3), np.full(1, 2.0), ez.value_and_grad(pick)
    both(x, 0)
    gc.collect()
    before = [sys.getrefcount(each) for each in (x, scale, x.dtype)]
    for _ in range(100):
        assert both(x, 1)[0] == 2
        with pytest.raises(IndexError):
            both(x, 3)
        with pytest.raises(ez.SignatureError):
            both(x, 2**70)
    gc.collect()
    assert [sys.getrefcount(each) for each in (x, scale, x.dtype)] == before
    gradient = both(x, 1)[1]
    gradient.resize(5)  # NumPy refuses this while anything else refers to the array.


def test_a_closure_variable_that_is_deleted_is_noticed():
    k = 2.0
    slope = ez.grad(lambda x: k * x)  # noqa: F821
    assert [slope(1.0), slope(1.0)] == [2, 2]
    del k
    with pytest.raises((ez.CompileError, NameError), match="k"):
        slope(1.0)


def test_an_array_may_be_its_own_tangent():
    def same(x):
        return x

    x = np.arange(1.0, 4.0)
    for tangent in (x.copy(), x, x, x.copy()):
        assert ez.jvp(same, (x,), (tangent,))[1].tolist() == [1, 2, 3]
        assert ez.autodiff(ez.Forward, same, ez.Duplicated(x, tangent)).derivative.tolist() == [1, 2, 3]
