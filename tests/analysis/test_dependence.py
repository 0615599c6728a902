"""The dependence test, against the addresses that small loop nests really touch."""

import random
from itertools import product

import pytest

from enzbench.analysis.dependence import Dependences
from enzbench.analysis.memory import analyse_memory
from enzbench.ir.builder import Builder, constant, index
from enzbench.ir.core import Function, Module, Origin, Region, Value
from enzbench.ir.types import F64, I64, PTR

# Each is a formula in the outer counter, the inner counter and the two sizes, for numbers and for IR alike.
INDICES = [
    "i",
    "j",
    "i + 1",
    "j + 1",
    "i + j",
    "2*j",
    "2*j + 1",
    "i*m + j",
    "i*m + j + 1",
    "j*n + i",
    "m + j",
]
INDICES += ["n - i", "m - j", "i*m", "n*m + j", "0", "m", "i*m + m + j", "i*i + j", "i - j", "n + i"]
COUNTS = ["m", "m", "i", "i + 1", "m - 1", "n - i", "2"]


class Number:
    def __init__(self, b, value):
        self.b, self.value = b, value

    def _apply(self, code, other):
        return Number(self.b, self.b.op(code, self.value, getattr(other, "value", None) or index(other)))

    def __add__(self, other):
        return self._apply("add", other)

    def __sub__(self, other):
        return self._apply("sub", other)

    def __mul__(self, other):
        return self._apply("mul", other)

    __rmul__ = __mul__


class Nest:
    """for i < n: { for j < count: x[written] = 0; for j < other count: x[read] }"""

    def __init__(self, written, read, counts=("m", "m"), descending=False):
        self.formulas, self.counts, self.descending = (written, read), counts, descending
        x, n, m = params = [Value(PTR, "x"), Value(I64, "n"), Value(I64, "m")]
        b, ops = Builder(Region(params), Origin()), []

        def emit(formula, **values):
            result = eval(formula, {name: Number(b, v) for name, v in {"n": n, "m": m, **values}.items()})
            return index(result) if isinstance(result, int) else result.value

        def access(i, j, formula):
            cell = b.gep(x, emit(formula, i=i, j=j), F64)
            ops.append(b.emit("load", [cell], [F64]) if ops else b.emit("store", [constant(F64, 0), cell]))

        def outer(i):
            for formula, count in zip(self.formulas, counts, strict=True):
                b.for_(emit(count, i=i), [], lambda j, formula=formula: access(i, j, formula))

        b.for_(n, [], outer, descending=descending)
        self.loop, function = b.region.ops[-1], Function("f", b.region)
        self.dependences = Dependences(analyse_memory(Module({"f": function}), "f"), function)
        self.references = [self.dependences.references(op)[0] for op in ops]

    def verdict(self, first, second, question):
        scope = self.loop.body if question == "same" else self.loop
        one, other = self.references[first], self.references[second]
        return self.dependences.between(one, other, scope, later=question == "later")

    def really_meet(self, first, second, question):
        for n, m in product(range(5), repeat=2):
            order = range(n)[:: -1 if self.descending else 1]
            cells = [[self._cells(k, {"n": n, "m": m, "i": i}) for i in order] for k in (first, second)]
            for a, b in product(range(n), repeat=2):
                if {"same": a == b, "later": a < b, "any": True}[question] and cells[0][a] & cells[1][b]:
                    return True
        return False

    def _cells(self, k, values):
        return {eval(self.formulas[k], {**values, "j": j}) for j in range(eval(self.counts[k], dict(values)))}


def test_what_is_called_independent_never_meets():
    chance, proved = random.Random(0), 0
    for _ in range(120):
        nest = Nest(*chance.choices(INDICES, k=2), chance.choices(COUNTS, k=2), chance.random() < 0.3)
        for pair, question in product([(0, 1), (1, 0), (0, 0)], ["same", "later", "any"]):
            if nest.verdict(*pair, question).independent:
                proved += 1
                assert not nest.really_meet(*pair, question), (nest.formulas, nest.counts, pair, question)
    assert proved > 80


@pytest.mark.parametrize(
    ("written", "read", "question"),
    [
        ("i*m + j", "i*m + j", "later"),  # Each iteration has its own row.
        ("i*m + j", "n*m + j", "any"),  # The row after the last.
        ("2*j", "2*j + 1", "any"),  # Even and odd.
        ("i", "i + 1", "same"),
        ("i", "i + 1", "later"),  # Only earlier iterations read what this one writes.
    ],
)
def test_the_usual_shapes_are_told_apart(written, read, question):
    assert Nest(written, read).verdict(0, 1, question).independent


def test_a_doubt_names_the_memory_and_can_be_tested_at_run_time():
    verdict = Nest("j", "n + j").verdict(0, 1, "any")
    assert not verdict.independent
    assert verdict.reason == "the write and the read may touch the same part of `x`"
    assert verdict.if_apart
    assert not Nest("i*i + j", "j").verdict(0, 1, "any").if_apart
