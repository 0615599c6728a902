"""Random programs, composed of the shapes that make each speed pass fire, and of their near misses.

Shapes follow and enclose each other, and share their arrays, so that one often spoils another's chance.
"""

import re

from tests.transforms.speed.grammar import INPUTS, LOCALS, PARAMETERS, SLACK, Grammar, plus

_HELPERS = {
    "bump": ["def bump(u, k, r):", "    u[k] += r", "    return u[k + 1]"],
    "dot": [
        "def dot(u, v, k):",
        "    r = 0.0",
        "    for i in range(k):",
        "        r += u[i] * v[i]",
        "    return r",
    ],
}


class Shapes(Grammar):
    def sum_of_terms(self):
        with self.loop():
            self.add_to_sum(self.term())
            self.coordinates("s")
            self.intrude(0.3)

    def coordinates(self, total):
        """Adds to `total` in a loop of two to five iterations."""
        k = f"i{len(self.counters)}"
        with self.block(f"for {k} in range({2 + len(self.lines) % 4})"):
            self.line(f"{total} += x[{self.counters[-1]} + {k}] * y[{k}]")

    def intrude(self, probability):
        """A stray store or helper call, which may or may not touch what the shape around it uses."""
        if not self.chance(probability):
            return
        array = self.usually(self.source(), *LOCALS)
        self.written.append(array)
        if self.chance(0.25):
            self.add_to_sum(f"bump({array}, {self.index()}, {self.read()})")
        else:
            self.line(f"{array}[{self.index()}] {self.choice(['=', '+=', '*='])} {self.term()}")

    def fill(self, array, start, count):
        """Wholly, partly or conditionally."""
        outer = self.counters[-1]
        if self.wants_slices():
            values = f"{self.window(self.source(), self.randrange(2), count)} * {self.read()}"
            self.line(f"{self.window(array, start, count)} {self.usually('=', '+=', odds=0.1)} {values}")
            return
        part = self.usually(count, outer, f"{count} - {outer} % 2", odds=0.15)
        with self.loop(part, odds=0.05) as j, self.perhaps(0.12, self.branch):
            term = self.term(self.read(), f"{self.source()}[{outer}]")
            self.line(f"{array}[{plus(j, start)}] {self.usually('=', '+=', odds=0.1)} {term}")

    def reduce(self, array, start, count):
        cells = self.window(array, start, count)
        if self.wants_slices():
            self.add_to_sum(f"({cells} * {self.usually(cells, self.window('y', 0, count))}).sum()")
        elif not start and self.chance(0.15):
            self.add_to_sum(f"dot({array}, {self.choice([array, *INPUTS])}, {count})")
        elif not start and self.chance(0.45):
            self.triangle(array, count)
        else:
            with self.loop(count) as j:
                self.add_to_sum(self.term(f"{array}[{plus(j, start)}]"))

    def scratch(self):
        array = self.usually(self.choice(LOCALS), *INPUTS, odds=0.1)
        with self.loop() as i:
            count = self.count()
            steps = [self.fill, self.reduce]
            for step in self.usually(steps, steps[::-1], [*steps, self.fill], odds=0.15):
                step(array, self.usually(0, 1, i, odds=0.12), count)
        self.written.append(array)
        self.results += [array] * self.chance(0.25)

    def table(self):
        """One row is filled at a time, and mostly the first row is read."""
        array = self.choice(LOCALS)
        with self.loop("n") as row, self.perhaps(0.7, self.loop, "m"):
            start = f"{row} * m"
            self.fill(array, start, "m")
            self.reduce(array, self.usually(0, start), "m")
        self.written.append(array)
        self.results += [array] * self.chance(0.15)

    def triangle(self, array, count):
        with self.loop(count) as j:
            self.line(f"r = {self.read()}")
            with self.loop(j) as k:
                self.line(f"r += 0.25 * {self.term(f'{array}[{k}]')}")
            self.add_to_sum(self.choice(["r * r", "sin(r)"]))

    def uneven_sum(self):
        """Terms that take a triangle of steps, or as many as their data need."""
        with self.loop() as i:
            if self.chance(0.35):
                self.triangle(self.source(), self.count())
            else:
                self.line(f"r = 1.25 + sin({self.read()})")
                with self.block("while r > 0.3137"):
                    self.line(f"r *= 0.5 + 0.25 * sin({self.term('r')})")
                self.add_to_sum(self.term("r", f"{self.source()}[{i}]"))
            self.intrude(0.15)

    def sweep(self, to, source):
        """A stencil, or a recurrence if the arrays are one."""
        offsets = self.sample(self.usually(range(3), range(6), (0, 1, 4, 8, 9)), self.randint(2, 3))
        at, sign, count = self.choice([0, 1, 1, 2, *offsets]), self.usually("=", "+="), self.count()
        if self.wants_slices():
            first, *others = (self.window(source, offset, count) for offset in offsets)
            self.line(f"{self.window(to, at, count)} {sign} 0.5 * {first} + {' * '.join(others)}")
            return
        with self.loop(count) as i:
            place = self.usually(i, f"2 * {i}", odds=0.1)
            term = self.term(*(f"{source}[{plus(place, offset)}]" for offset in offsets))
            self.line(f"{to}[{plus(place, at)}] {sign} 0.5 * {term}")

    def stencil(self):
        source = self.source()
        self.sweep(self.target(), source)

    def time_steps(self):
        """Two pointers change places, and may point into one array."""
        first, second = self.choice(INPUTS), self.target()
        self.written.append(first)
        self.results += ["u"]
        self.line(f"u = {first}")
        self.line(f"v = {self.usually(second, f'{first}[1:]', f'{first}[2:]', first, odds=0.45)}")
        with self.loop("m"):
            self.sweep("v", "u")
            self.line("u, v = v, u")

    def recurrence(self):
        array, distance = self.target(), self.choice([1, 1, 1, 2, 3, 4, 8])
        with self.loop() as i:
            ahead, behind = plus(i, distance), str(i)
            to, source = self.usually(
                (ahead, behind), (behind, ahead), (ahead, "1"), (f"p[{i}]", behind), odds=0.4
            )
            term = self.term(f"{array}[{source}]", f"{self.choice(INPUTS)}[{self.index()}]")
            self.line(f"{array}[{to}] {self.usually('=', '+=')} 0.5 * {term} + {self.read()}")

    def product(self):
        """Of two matrices in any order of loops, or of two vectors."""
        left, right = self.source(), self.source()
        array = self.target(odds=0.12)
        with self.loop(odds=0.04) as i, self.loop(odds=0.04) as j:
            if self.chance(0.3):
                with self.loop(odds=0.04) as k:
                    i, j, k = self.sample([i, j, k], 3)
                    factors = f"{left}[{self.cell(i, k)}] * {right}[{self.cell(k, j)}]"
                    self.line(f"{array}[{self.cell(i, j)}] += {factors}")
                return
            cell = f"{array}[{self.cell(i, j, odds=0.5)}]"
            factors = f"{left}[{self.usually(i, self.cell(i, j))}] * {right}[{j}]"
            earlier = self.choice([cell, f"{array}[{self.cell(i, j, odds=1)}]"])
            self.line(f"{cell} {self.usually('+=', '=', f'= 0.5 * {earlier} +', odds=0.5)} {factors}")

    def inner_products(self):
        """Of the rows of one matrix and the columns of another, each summed in a variable or in its cell."""
        array, other = self.sample(LOCALS, 2)
        left, right = (self.usually(self.choice(INPUTS), other, other, array, odds=0.15) for _ in range(2))
        kind, sign = self.choice(["variable", "variable", "cleared", "cell"]), self.usually("+=", "-=")
        with self.loop(odds=0.04) as i, self.loop(odds=0.04) as j:
            total = "r" if kind == "variable" else f"{array}[{self.cell(i, j, odds=0.08)}]"
            if kind != "cell":
                self.line(f"{total} = {self.usually('0.0', f'{self.source()}[{j}]', self.read(), odds=0.2)}")
            with self.loop(self.usually(self.count(), j, odds=0.03), odds=0.04) as k:
                row, column = self.cell(i, k, odds=0.08), self.cell(k, j, odds=0.08)
                self.line(f"{total} {sign} {left}[{row}] * {right}[{column}]")
            if kind == "variable":
                self.add_to_sum(self.term("r"))
            self.intrude(0.1)
        self.results = [array] * (kind != "variable")
        self.read_results()

    def layer(self):
        """Every row reads a whole vector, which changes afterwards, or meanwhile."""
        vector, out, count = self.target(), self.choice(LOCALS), self.count()
        out = out if out != vector else next(array for array in LOCALS if array != vector)
        self.written += [vector, out]
        self.results += [vector]
        with self.loop("n", odds=0.04) as i:
            self.line("r = 0.0")
            with self.loop(count, odds=0.04) as j:
                self.line(f"r {self.choice(['+=', '-='])} y[{self.cell(i, j)}] * {vector}[{j}]")
            self.line(f"{self.usually(out, vector, odds=0.15)}[{i}] = sin(r)")
        with self.loop("n") as i:
            self.line(f"{vector}[{i}] = {out}[{i}] * {self.read()}")

    def update(self):
        """`a[i] += v`, with something between its load and its store."""
        array = self.target()
        with self.loop():
            cell = f"{array}[{self.index()}]"
            self.line(f"r = {cell}")
            other = f"{array}[{self.usually(f'p[{self.counters[-1]}]', self.index(), odds=0.5)}]"
            if self.chance(0.25):
                self.add_to_sum(self.term(other))
            elif self.chance(0.8):
                self.line(f"{other} {self.choice(['=', '*='])} {self.term()}")
            self.line(f"{cell} = r + {self.term()}")

    def extremum(self):
        is_maximum = self.chance(0.6)
        self.line(f"q = {self.choice([self.read(), '0.25', '-inf' if is_maximum else 'inf'])}")
        with self.loop(odds=0.08):
            read, divisor = self.read(), self.choice(["c", "c", "(y[0] + 2.0)", "3.0"])
            rounded = [f"{read} / {divisor}"] * 3 + [
                f"{read} * c + {self.read()}",
                f"{read} * c * {self.read()}",
            ]
            self.line(f"r = {self.usually(read, f'abs({read})', *rounded, odds=0.65)}")
            if len(read + divisor) % 3 == 0:
                self.coordinates("r")
            elif len(read + divisor) % 3 == 1:
                self.line("r = sin(r)")
            function, sign = ("max", ">") if is_maximum else ("min", "<")
            if self.chance(0.35):
                with self.block(f"if r {sign}{self.choice(['', '='])} q"):
                    self.line("q = r")
            else:
                self.line(f"q = {self.choice(['', 'f'])}{function}({self.choice(['q, r', 'r, q'])})")
            if self.chance(0.1):
                self.add_to_sum(self.term("q"))
            self.intrude(0.15)
        self.add_to_sum(self.term("q"))

    def shape(self):
        weights = {
            self.sum_of_terms: 1,
            self.scratch: 4,
            self.table: 3,
            self.uneven_sum: 3.5,
            self.stencil: 1,
            self.time_steps: 1.5,
            self.recurrence: 1.5,
            self.product: 5,
            self.layer: 4,
            self.update: 2,
            self.extremum: 4.5,
        }
        if self.counters:  # These are deep enough by themselves.
            del weights[self.table], weights[self.time_steps]
        self.choices(list(weights), list(weights.values()))[0]()

    def read_results(self):
        arrays = list(dict.fromkeys(self.results))
        if arrays and self.chance(0.8):
            with self.block("for i0 in range(size)"):
                self.line(
                    "s += " + " + ".join(f"{array}[i0] * {self.choice(INPUTS)}[i0]" for array in arrays)
                )
        elif arrays:
            self.line("s += " + " + ".join(f"{array}[1] * {array}[n] + {array}[m]" for array in arrays))

    def declare(self, array, others):
        """Mostly fresh memory, but also a copy, or a view that only the run can tell from another array."""
        other, another = self.sample(others, 2)
        if self.chance(0.12):
            self.line(f"{array} = {self.choice([other, f'{other} if n > m else {another}'])}")
            return
        self.line(f"{array} = zeros(size + {SLACK})")
        if self.chance(0.15):
            with self.block("for i0 in range(size)"):
                self.line(f"{array}[i0] = {other}[i0] * c")

    def program(self, *, has_numpy):
        self.begin(has_numpy=has_numpy)
        for _ in range(self.usually(1, 2, odds=0.25)):
            with self.perhaps(0.1, self.loop, "m"):
                self.shape()
        self.intrude(0.05)
        self.read_results()
        with self.aside():
            if self.chance(0.35):
                self.inner_products()
        self.line(f"return {self.usually('s', 'sin(s)', 's * c', '0.5 * s + x[0]', odds=0.15)}")
        body, self.lines = self.lines, []
        words = set(re.findall(r"\w+", " ".join(body)))
        arrays = [array for array in LOCALS if array in words]
        for k, array in enumerate(arrays):
            self.declare(array, [*INPUTS, *arrays[:k]])
        lines = [line for name, helper in _HELPERS.items() if name in words for line in helper]
        lines += [f"def f({', '.join(PARAMETERS)}):", "    s = 0.0", *self.lines, *body]
        return "\n".join(lines) + "\n"
