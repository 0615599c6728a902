"""Instances and dictionaries mean what they mean in CPython, aliases included, or are refused."""

import copy
from dataclasses import dataclass

import numpy as np
import pytest

import enzbench as ez
from tests.frontends.python import aliasing_programs, object_programs
from tests.frontends.python.object_programs import Driven, Oscillator
from tests.frontends.python.reference import X, both, check, differences

PROGRAMS = {name: f for name, f in vars(object_programs).items() if name.endswith("_program")}
V = np.cos(np.arange(6.0))


def close(got, expected):
    np.testing.assert_allclose(got, expected, rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_has_the_value_and_the_gradient_of_cpython(name):
    f = PROGRAMS[name]
    value, gradient = ez.value_and_grad(f)(X)
    close([value, *gradient], [f(X.copy()), *differences(f, X)])


@pytest.mark.parametrize("seed", range(6))
def test_aliases_agree_in_a_generated_program(seed):
    check(aliasing_programs.program(seed), gradient=seed == 3)


@pytest.mark.parametrize("name", ["simulator_program", "particles_program"])
def test_forward_over_reverse(name):
    gradient = ez.value_and_grad(PROGRAMS[name])
    expected = differences(lambda t: gradient(X + t * V)[1], np.zeros(1))[:, 0]
    close(ez.hvp(PROGRAMS[name], X, V), expected)


def test_a_transform_leaves_an_object_from_outside_as_it_was_and_a_plain_call_changes_it():
    captured = Driven(X[:2], 2.0)

    def f(x, passed):
        captured.drive = passed.stiffness = x[0]
        return captured.run(3).energy * passed.run(2).energy

    def interpreted(x):
        saved = copy.deepcopy(vars(captured))
        value = f(x, Oscillator(X[:3], 1.0))
        vars(captured).clear()
        vars(captured).update(saved)
        return value

    expected = [interpreted(X), *differences(interpreted, X)]
    passed = Oscillator(X[:3], 1.0)
    value, gradient = ez.value_and_grad(f)(X, passed)
    close([value, *gradient], expected)
    close(ez.hessian(f)(X, passed)[0], differences(lambda x: ez.value_and_grad(f)(x, passed)[1][0], X))
    assert (captured.time, passed.stiffness, *passed.x) == (0, 1.0, *X[:3])
    close(ez.jit(f)(X, passed), expected[0])
    twin = Oscillator(X[:3], X[0]).run(2)
    assert vars(passed).keys() == vars(twin).keys()
    close([captured.time, *passed.x, *passed.v], [0.3, *twin.x, *twin.v])


@dataclass
class Account:
    balance: float
    partner: object = None


TOTALS = {"calls": 0}


def transfer(source, target, log):
    source.balance -= 1.0
    target.balance += 1.0
    target.partner = source
    log["last"] = {"balance": source.balance}
    del log["first"]
    TOTALS["calls"] += 1
    return source.balance * target.balance


def test_a_plain_call_assigns_to_its_arguments_unless_one_is_given_twice():
    first, second, log = Account(3.0), Account(5.0), {"first": 0}
    assert ez.grad(transfer)(first, second, log) == Account(6.0)
    assert ez.jit(transfer)(first, second, log) == 12.0
    assert (first, log, TOTALS) == (Account(2.0), {"last": {"balance": 2.0}}, {"calls": 1})
    assert second.partner is first
    with pytest.raises(ez.SignatureError, match="`target` is the same object as `source`"):
        ez.grad(transfer)(first, first, {"first": 0})


def test_the_report_speaks_of_attributes_and_keys():
    def f(params):
        spring = Driven(params["start"], params["k"])
        return spring.run(params["steps"]).energy

    report = ez.explain(f, {"start": X[:2], "k": 2.0, "steps": 3})
    assert "realloc" not in report.shadow_ir  # No field has gone to the heap.
    assert any(slot.name.startswith(("self.x", "self.v")) for slot in report.tape.slots)
    assert report.why("params['k']").startswith('params["k"] (line')
    assert 'params["start"] (line' in report.why("params")
    assert "self.v (line" in report.why("self.v")
    first = report.steps[0].values
    close([first['params["k"]'], *first['params["start"]']], [2.0, *X[:2]])
    times = [step.values["self.time"] for step in report.steps if "self.time" in step.values]
    close(np.unique(np.round(times, 9)), [0, 0.1, 0.2, 0.3])
    assert report.steps[-1].adjoints["params"]["steps"] is None


def test_an_exception_of_the_users_own_is_raised():
    with pytest.raises(object_programs.Diverged, match="too far"):
        ez.value_and_grad(object_programs.idioms_program)(X + 10)


def test_an_elementwise_function_sees_an_attribute_as_it_was_and_may_not_change_it():
    body = Account(2.0)
    scaled = np.vectorize(lambda t: t * body.balance)
    counted = np.vectorize(lambda t: setattr(body, "balance", body.balance + 1) or t)

    def f(x):
        y = scaled(x)
        body.balance = 3.0
        return np.sum(y * y)

    close(ez.grad(f)(X), 8 * X)
    with pytest.raises(ez.CompileError, match="changes an object"):
        ez.jit(lambda x: counted(x))(X)


def test_a_replaced_method_is_noticed(monkeypatch):
    gradient = ez.grad(lambda x: Driven.at_rest(1, x).force()[0])
    close(gradient(2.0), np.cos(0.1))
    monkeypatch.setattr(Oscillator, "force", lambda self: self.v + self.drive)
    close(gradient(2.0), 1 + np.cos(0.1))


CLASSES = """
import dataclasses
class Plain:
    def __rmul__(self, other): return other
class Tuned(float): pass
@dataclasses.dataclass(frozen=True)
class Frozen:
    a: float
TABLE = {"a": 1.0}
def f(x):
"""


@pytest.mark.parametrize(
    ("body", "error", "words"),
    [
        ("Frozen(1.0).a = x[0]", ez.CompileError, "is frozen"),
        ("return Tuned(x[0])", ez.CompileError, "float has a `__new__`"),
        ("return x * Plain()", ez.CompileError, "with each element"),
        ("TABLE['b'] = x[0]", ez.CompileError, "cannot gain or lose keys"),
        ("d = {}; [d for _ in x][0]['a'] = 1.0", ez.CompileError, "cannot gain or lose keys"),
        ("d = {}; d[len(x)] = 1.0", ez.CompileError, "must be known when"),
        ("p = Plain(); p.me = p; return len([p for _ in x])", ez.CompileError, "refers back to itself"),
        (
            "d = {'a': x[0], 'b': x[1]}\n    for v in d.values(): d['b'] = v",
            ez.CompileError,
            "beyond the current",
        ),
        (
            "d = {}\n    if x[0] < 0: d['a'] = 1\n    d['b'] = 2; d['a'] = 3; return [*d.values()]",
            ez.CompileError,
            "order",
        ),
        ("d = {}\n    if x[0] < 0: d['a'] = 1.0\n    return d['a']", KeyError, "no key 'a'"),
        ("d = {}\n    if x[0] < 0: d['a'] = 1.0\n    return len(d)", ValueError, "has not set them all"),
        ("n = None\n    for v in x: n = Frozen((n, n))", ez.CompileError, "ever more deeply"),
        ("return Plain().missing", AttributeError, "no attribute 'missing'"),
    ],
)
def test_what_cannot_be_had_is_refused_at_its_line(body, error, words):
    with pytest.raises(error, match=words) as caught:
        both(f"{CLASSES}    {body}")[1](X)
    assert body.splitlines()[-1].strip() in str(caught.value)
