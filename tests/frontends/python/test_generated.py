"""Random programs give CPython's value, and the gradient that complex steps through CPython give.

ENZBENCH_PROGRAMS sets how many are tried.
"""

import os
import random

import numpy as np
import pytest

import enzbench as ez
from tests.frontends.python.reference import assert_same, both

HELPERS = """
def mix(a, t, shift=1):
    a[shift] = np.sin(a[shift - 2] * t)
    return a[::-1] if t.real > 0.1 else a * 0.5
def horner(a, t):
    return 0 if len(a) == 0 else a[0] + t * horner(a[1:], t)
"""
NUMBERS, ARRAYS = ("s", "t"), ("x", "u", "v")


class Programs(random.Random):
    """All arrays have five elements. Comparisons take `.real`, so that complex steps work."""

    counters = ()

    def fill(self, *templates):
        """One of the templates, with each «name» replaced by what the method of that name makes."""
        first, *rest = self.choice(templates).split("«")
        return first + "".join(
            getattr(self, name)() + text for name, text in (part.split("»") for part in rest)
        )

    def nested(self, leaves, branches):
        self.depth = getattr(self, "depth", 0) + 1
        made = self.fill(*(leaves if self.random() < 0.3 * self.depth else branches))
        self.depth -= 1
        return made

    def name(self):
        return self.choice(ARRAYS)

    def variable(self):
        return self.choice(NUMBERS)

    def integer(self):
        leaves = ["k", "2", "-3", "len(«name»)", *self.counters * 2]
        return self.nested(leaves, ["(«integer» - «integer»)", "(«integer» // -2)", "(«integer» * 3 % 7)"])

    def index(self):
        return self.fill("«integer» % 5", "«integer» % -5", "-1", "3", *(f"{i} - 2" for i in self.counters))

    def number(self):
        leaves = ["«variable»", "«name»[«index»]", "«name»[«index»]", "0.37", "«integer» / 4", "items[-1]"]
        branches = ["(«number» + «number»)", "(«number» * «number»)", "np.sin(«number»)", "np.mean(«array»)"]
        branches += [
            "(«number» if «test» else «number»)",
            "(«array» @ «array»)",
            "horner(«name»[2:], «number»)",
        ]
        return self.nested(leaves, [*branches, "sum(a * b for a, b in zip(«name», «name»[1:]))"])

    def array(self):
        leaves = ["«name»", "«name»", "«name»[::-1]", "«name»[[1, 1, -1, 0, 2]]"]
        branches = ["(«array» * «array»)", "(«number» - «array»)", "np.cos(«array»)", "np.cumsum(«array»)"]
        return self.nested(leaves, [*branches, "np.roll(«array», «integer»)", "mix(«array», «number»)"])

    def test(self):
        leaves = ["«integer» % 2 == 0", "«name»[«index»].real > 0.123"]
        return self.nested(leaves, ["(«test» and «test»)", "(not «test» or «test»)", "-1 < «integer» <= 2"])

    def simple(self):
        return self.fill(
            *("«variable» = np.sin(«number»)", "«variable» += 0.1 * «number»", "s, t = t, np.cos(«number»)"),
            *(
                "«name»[«index»] = np.sin(«number»)",
                "«name»[«index»] *= np.cos(«number»)",
                "k = «integer» % 9",
            ),
            *("u = «array»", "v = np.sin(«array»)", "u, v = v, u", "v = x", "«name» *= np.cos(«array»)"),
            *("«name»[1:] = np.sin(«array»[:-1])", "«name»[:3] -= «name»[2:] / 2", "items.append(«number»)"),
        )

    def block(self, depth):
        return [line for _ in range(self.randint(2, 3) if depth else 5) for line in self.statement(depth)]

    def statement(self, depth):
        def inside():
            return [f"    {line}" for line in self.block(depth + 1)]

        kind = self.randrange(8) if depth < 2 else self.randrange(3, 8)
        if kind == 0:
            return [f"if {self.test()}:", *inside(), "else:", *inside()]
        if kind in (1, 2):
            i = f"i{depth}"
            head = [self.fill(f"for {i} in range(3):", f"for {i} in range(4, k % 5, -2):")]
            head = head if kind == 1 else [f"{i} = 0", f"while ({i} := {i} + 1) < 4:"]
            outer, self.counters = self.counters, (*self.counters, i)
            body, self.counters = inside(), outer
            return [*head, *body, *(["else:", f"    {self.simple()}"] if self.random() < 0.3 else [])]
        if kind == 3 and self.counters:
            return [f"if {self.test()}:", self.fill("    break", "    continue", "    return s + u @ x")]
        return [self.simple()]

    def program(self):
        start = "s, t, k, u, v, items = 1, x[0], 4, x * x, x[::-1], [x[1]]"
        body = [start, *self.block(0), "return s * t + u @ v + x.sum() + sum(items)"]
        return HELPERS + "def f(x):\n" + "".join(f"    {line}\n" for line in body)


@pytest.mark.parametrize("seed", range(int(os.environ.get("ENZBENCH_PROGRAMS", "10"))))
def test_generated_program(seed):
    source = Programs(seed).program()
    print(source)
    plain, compiled = both(source, opt=2 * (seed % 2))
    x = np.random.default_rng(seed).uniform(-1, 1, 5)
    ours, theirs = x.copy(), x.copy()
    assert_same(compiled(ours), plain(theirs), rtol=1e-9)
    assert_same(ours, theirs, rtol=1e-9)
    expected = [plain(x + 1e-30j * unit).imag * 1e30 for unit in np.eye(5)]
    np.testing.assert_allclose(ez.grad(compiled)(x), expected, rtol=1e-7, atol=1e-9)
