"""Random programs whose `prange` loops keep their promise, for the generator in `../speed`.

An iteration writes only its own cells of one array, and reads the others as it likes. So the primal has no
race, while its adjoints collide in every way.
"""

from contextlib import contextmanager

from tests.transforms.speed.grammar import INPUTS, LOCALS, Counter, plus
from tests.transforms.speed.programs import Shapes


class ParallelShapes(Shapes):
    busy = None  # The array that the parallel loop writes.

    @contextmanager
    def parallel(self, written=None):
        counter = Counter(f"i{len(self.counters)}", "n")
        with self.block(f"for {counter} in prange({self.usually('n', '1, n', 'n - 1, -1, -1', '0, n, 2')})"):
            self.counters.append(counter)
            self.busy = written
            yield counter
            self.busy = None
            self.counters.pop()

    @contextmanager
    def loop(self, count=None, *, odds=0.12):
        """One that is left by `return` could not be inside an OpenMP loop."""
        with super().loop(count, odds=0):
            yield self.counters[-1]

    def source(self):
        return self.choice([array for array in (*INPUTS, *self.written) if array != self.busy])

    def add_to_sum(self, term):
        with self.perhaps(0.15, self.branch):
            self.line(f"s {self.choice('+-')}= {term}")

    def terms(self):
        with self.parallel(), self.perhaps(0.4, self.loop):
            self.add_to_sum(self.term())

    def pairs(self):
        with self.parallel() as i, self.loop(i) as j:
            array = self.source()
            self.add_to_sum(f"sin({array}[{i}] - {array}[{j}]) * {self.read()}")

    def neighbours(self):
        to = self.target()
        with self.parallel(to) as i:
            array, offsets = self.source(), self.sample(range(self.usually(3, 6, 10)), self.randint(2, 3))
            term = self.term(*(f"{array}[{plus(i, offset)}]" for offset in offsets))
            self.line(f"{to}[{plus(i, 1)}] {self.usually('=', '+=', '*=')} 0.5 * {term}")
            with self.perhaps(0.3, self.branch):
                self.add_to_sum(self.term(f"{to}[{plus(i, 1)}]"))

    def grid(self):
        to = self.target()
        with self.parallel(to) as i, self.loop("m") as j:
            array = self.source()
            cells = self.sample([f"{i} * m + {j}", f"({i} + 1) * m + {j}", f"{i} * m + {j} + 1", str(j)], 3)
            self.line(f"{to}[{i} * m + {j}] = 0.5 * {self.term(*(f'{array}[{cell}]' for cell in cells))}")

    def rows(self):
        to = self.target()
        with self.parallel(to) as i, self.loop("m") as k, self.loop("m") as j:
            factors = f"{self.source()}[{self.cell(i, k)}] * {self.source()}[{self.cell(k, j)}]"
            self.line(f"{to}[{i} * m + {j}] += {factors}")

    def histogram(self):
        to = self.target()
        with self.parallel(to) as i, self.perhaps(0.4, self.loop, "m"):
            cell = self.choice([f"p[{i}]", "1", str(self.counters[-1]), f"{i} + {self.counters[-1]}"])
            self.line(f"{to}[{cell}] {self.choice('+-')}= {self.term()}")

    def own_scratch(self):
        with self.parallel() as i:
            self.line("u = zeros(m + 1)")
            with self.loop("m") as j:
                self.line(f"u[{j} + 1] = sin(u[{j}]) + {self.term(f'{self.source()}[{i}]')}")
            self.add_to_sum(self.choice(["u[m] * u[m // 2]", f"dot(u, {self.source()}, m)"]))

    def own_tape(self):
        to = self.target()
        with self.parallel(to) as i:
            self.line(f"r = 1.25 + sin({self.read()})")
            with self.block("while r > 0.3137"):
                self.line(f"r *= 0.5 + 0.25 * sin({self.term('r')})")
            self.line(
                f"{to}[{i}] = {self.usually('r', f'r * dot(x, {self.source()}, m)' if to != 'x' else 'r')}"
            )

    def other_reduction(self):
        self.line(f"q = 1.5 + {self.read()}")
        with self.parallel():
            self.line(self.choice(["q *= cos({})", "q = max(q, {})", "q = fmin({}, q)"]).format(self.term()))
            self.add_to_sum(self.term())
        self.line(f"s += q * {self.read()}")

    def shape(self):
        shapes = [self.terms, self.pairs, self.neighbours, self.neighbours, self.grid, self.rows]
        shapes += [self.histogram, self.own_scratch, self.own_tape, self.other_reduction]
        with self.perhaps(0.3 * (not self.counters), self.loop, "3"):
            for shape in self.sample(shapes, self.usually(1, 2, odds=0.4)):
                shape()

    def intrude(self, probability):
        """Nothing, since it would break the promise."""

    def inner_products(self):
        """Nothing: they are serial."""

    def declare(self, array, others):
        assert array in LOCALS
        self.line(f"{array} = zeros(size + 32)")
