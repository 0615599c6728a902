"""What a plan says about each leaf of the arguments."""

import numpy as np

import enzbench as ez
from enzbench.calling.plan import Shadow
from enzbench.inspection.examples import Example


def f(x, pair, work, weights, n):
    work[:] = x * pair[0]
    pair[1][0] = n
    return np.sum(work * work * weights) + pair[1][1]


def leaves(mode, x, work):
    job = Example(f, [x, (2.0, np.ones(2)), work, np.ones(3), 1], mode, ("x", "pair"))
    return {leaf.part.name: (leaf.copied, leaf.shadow) for leaf in job.plan.leaves}


def test_reverse_mode():
    assert leaves("reverse", np.ones(3), np.ones(3)) == {
        "x": (False, Shadow.ZEROS),
        "pair[0]": (False, Shadow.RETURNED),
        "pair[1]": (True, Shadow.ZEROS),
        "work": (True, Shadow.ZEROS),
        "weights": (False, Shadow.UNUSED),
        "n": (False, Shadow.NONE),
    }


def test_a_tangent_is_copied_only_if_its_memory_may_be_written():
    x = np.ones(3)
    apart, overlapping = leaves("forward", x, np.ones(3)), leaves("forward", x, x)
    assert (apart["x"], apart["pair[1]"]) == ((False, Shadow.TANGENT), (True, Shadow.COPIED_TANGENT))
    assert overlapping["x"] == (True, Shadow.COPIED_TANGENT)


def test_captured_arrays_that_overlap_share_a_shadow_in_place_too():
    store = np.zeros(2)
    same = store[:]

    def through(x):
        store[0] = 3 * x
        return same[0] * x

    assert ez.autodiff(ez.Reverse, through, ez.Active(2.0)) == (12, (12,))
    assert ez.value_and_grad(through)(2.0) == (12, 12)
