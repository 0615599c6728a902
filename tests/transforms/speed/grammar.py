"""The parts that random loop programs are made of: loops, indices, terms and stores.

A program is Python text for `f(x, y, c, p, n, m, size)`. Each name has one type, so it can be turned into C.
"""

import random
from contextlib import contextmanager
from typing import NamedTuple

PARAMETERS = ("x", "y", "c", "p", "n", "m", "size")  # `p` holds indices, which repeat.
INPUTS, LOCALS = ("x", "y"), ("a", "b")
LONGEST_CONSTANT_LOOP = 4
SLACK = 2  # An array has `size + SLACK` cells, and a view of it at least `size`.


def size_for(n, m):
    """A bound on every index that a program can compute."""
    side = max(n, m, LONGEST_CONSTANT_LOOP)
    return side * side + side + 10


class Counter(NamedTuple):
    name: str
    limit: str  # It stays below this.

    def __str__(self):
        return self.name


def plus(index, offset):
    return f"{index} + {offset}" if offset else str(index)


class Grammar(random.Random):
    """Appends lines to a function. Most choices have a usual form, which a pass wants, and odd ones."""

    def begin(self, *, has_numpy):
        self.has_numpy = has_numpy
        self.lines, self.depth, self.counters = [], 1, []
        self.written = []  # Arrays, in order.
        self.results = []  # Those that the end of the function should read.

    def chance(self, probability):
        return self.random() < probability

    def usually(self, usual, *odd, odds=0.25):
        return self.choice(odd) if self.chance(odds) else usual

    def line(self, text):
        self.lines.append("    " * self.depth + text)

    @contextmanager
    def block(self, header):
        self.line(f"{header}:")
        self.depth += 1
        yield
        self.depth -= 1

    @contextmanager
    def perhaps(self, probability, block, *arguments):
        if self.chance(probability):
            with block(*arguments):
                yield
        else:
            yield

    @contextmanager
    def aside(self):
        """The choices made in here leave all later ones as they would have been."""
        state = self.getstate()
        self.seed(self.random())
        yield
        self.setstate(state)

    def branch(self):
        return self.block(f"if {self.condition()}")

    def count(self):
        """Nested loops mostly take turns, since only one of `n` and `m` is large."""
        turn, other = ("m", "n") if self.counters and self.counters[-1].limit == "n" else ("n", "m")
        return self.usually(turn, other, other, other, str(self.randint(2, LONGEST_CONSTANT_LOOP)))

    @contextmanager
    def loop(self, count=None, *, odds=0.12):
        """`count` may be an outer counter, which makes a triangle."""
        count = count or self.count()
        counter = Counter(f"i{len(self.counters)}", count.limit if isinstance(count, Counter) else count)
        backwards = f"{count} - 1, -1, -1"
        bounds = self.usually(str(count), backwards, backwards, f"1, {count}", f"0, {count}, 2", odds=odds)
        with self.block(f"for {counter} in range({bounds})"):
            self.counters.append(counter)
            yield counter
            if self.chance(odds / 4):
                with self.branch():
                    self.line(self.choice(["break", "break", "return s"]))
            self.counters.pop()

    def condition(self):
        on_data = f"{self.read()} > {self.choice([-0.413, 0.137, 0.671])}"
        if not self.counters:
            return self.usually(on_data, "n > m")
        counter = self.choice(self.counters)
        return self.usually(on_data, f"{counter} % 3 == 1", f"{counter} > 1", f"p[{counter}] > 1", odds=0.5)

    def index(self):
        if not self.counters:
            return str(self.randrange(3))
        i, other = self.counters[-1], self.choice(self.counters)
        odd = [plus(i, self.randint(1, 3)), f"{i} + {other}", f"{i.limit} - 1 - {i}", f"2 * {i}", f"{i} // 2"]
        return self.usually(str(i), *odd, f"p[{i}]", "0", "1", str(other), str(other), odds=0.35)

    def cell(self, row, column, odds=0.25):
        """An index into a matrix, whose rows may be transposed, padded, overlapping or all the same."""
        return self.usually(
            f"{row} * {column.limit} + {column}",
            f"{column} * {row.limit} + {row}",
            f"{row} * ({column.limit} + 1) + {column}",
            f"{row} * {column.limit} + {column} + 1",
            f"{row} * 2 + {column}",
            f"{row} + {column}",
            str(column),
            odds=odds,
        )

    def source(self):
        return self.usually(self.choice(INPUTS), *self.written or INPUTS)

    def target(self, odds=0.3):
        """An array to write, which the end of the function reads. It is an input at these odds."""
        array = self.usually(self.choice(LOCALS), *INPUTS, odds=odds)
        self.written.append(array)
        self.results.append(array)
        return array

    def read(self):
        return f"{self.source()}[{self.index()}]"

    def term(self, *operands):
        """An expression that uses all of `operands`, and mostly something else too."""
        operands = list(operands or [self.read()])
        if len(operands) == 1 or self.chance(0.3):
            operands.append(self.usually(self.read(), "c"))
        self.shuffle(operands)
        text = operands.pop()
        for operand in operands:
            form = self.usually("{} * {}", "({} + {})", "({} - 0.5 * {})", "sin({}) * {}", odds=0.5)
            text = form.format(text, operand)
        return text

    def add_to_sum(self, term):
        odd = [f"s = 0.5 * s + {term}", f"s += cos(s) * {term}", f"s = {term} - s", f"s *= cos({term})"]
        with self.perhaps(0.08, self.branch):
            self.line(self.usually(f"s {'+-'[len(term) % 2]}= {term}", *odd, odds=0.08))

    def window(self, array, start, count):
        return f"{array}[{start}:{start} + {count}]" if start else f"{array}[:{count}]"

    def wants_slices(self):
        return self.has_numpy and self.chance(0.2)
