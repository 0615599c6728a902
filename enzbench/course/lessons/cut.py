"""Lesson 7: cache or recompute."""

import numpy as np

from enzbench.api.gradients import grad
from enzbench.course.answers import Code, close, names, number, result, table, variables, vectors
from enzbench.course.lessons.tape import measured
from enzbench.course.verdict import Hint

_POLICIES = {
    "all": "saves each float that a rule reads, unless it can be loaded again from an unchanged array",
    "mincut": "saves a value where 8 bytes cost less than computing it again",
    "recompute": "saves as few bytes as it can, however much must be computed again",
}


def saved(answer: object, f: Code) -> str:
    given = names(answer, variables(f))
    slots = {slot.name: slot for slot in measured(f, np.ones(4)).slots}
    if extra := given - slots.keys():
        raise Hint(
            f"`{min(extra)}` is not saved. Either no rule reads it, or it is a cheap step away from values "
            "that the reverse sweep has anyway."
        )
    if slots.keys() - given:
        raise Hint("Something else is saved too. Which needed values come from calls of library functions?")
    return "The engine's reasons:\n" + "\n".join(f"{name}: {slot.reason}" for name, slot in slots.items())


def policies(answer: object, f: Code) -> str:
    given, n = table(answer, _POLICIES), 10
    for policy, meaning in _POLICIES.items():
        expected = (measured(f, 0.5, n, tape=policy).bytes or 0) / n
        if given[policy] != expected:
            direction = "more" if expected > given[policy] else "fewer"
            raise Hint(f"`{policy}` keeps {direction} bytes than that. It {meaning}.")
    return "No policy can do without the loop's state. For that there is checkpointing, in lesson 10."


def require_same(answer: Code, f: Code, shortest: int = 0) -> None:
    """The same value and gradient, as functions of one array."""
    for x in (*vectors(*range(shortest, 5)), np.zeros(3), vectors(50)[0] / 8):
        where = f"For x = {np.array2string(x, threshold=8)}"
        if not close(number(result(answer, x), "The result"), f(x.copy())):
            raise Hint(f"{where} the value differs from that of `{f.__name__}`.")
        if not close(grad(answer)(x), grad(f)(x)):
            raise Hint(f"{where} the value is right, but the gradient differs from that of `{f.__name__}`.")


def lean(answer: Code, f: Code) -> str:
    require_same(answer, f)
    x = np.linspace(0.2, 1.4, 6)
    if slots := measured(answer, x).slots:
        raise Hint(f"The numbers are right, but `{slots[0].name}` is still saved: {slots[0].reason}.")
    return f"`{f.__name__}` keeps {measured(f, x).formula} bytes, and yours keeps none."
