"""Seeded C programs whose branches, loops and memory accesses differ by lane."""

import random

FLOATS, INTEGERS = "abc", "pq"


class Generator:
    """`double f<seed>(double x, long k, const double *shared, double *row)`; both arrays have 4 elements."""

    def __init__(self, seed):
        self.rng, self.seed, self.loops = random.Random(seed), seed, 0

    def text(self, depth):
        return f"""
            static double down{self.seed}(double x, long n) {{
                if (n <= 0) return x;
                return 0.5 * x + down{self.seed}(sin(x) + 1, n - 1 - (x > 1.5));
            }}
            __attribute__((noinline)) static void bump{self.seed}(double *cell, double by) {{
                if (by > 0) *cell += by; else *cell *= 0.5;
            }}
            double f{self.seed}(double x, long k, const double *shared, double *row) {{
                double a = x, b = shared[0], c = 0.25, local[4] = {{0}};
                long p = k, q = 3;
                double *heap = malloc((4 + (k & 3)) * sizeof *heap);
                for (int i = 0; i < 4; i++) heap[i] = shared[i] * x;
                {self.block(depth, False, 5)}
                a += b + c + p + q;
            done:
                for (int i = 0; i < 4; i++) a += (i + 1) * (local[i] + heap[i] + row[i]);
                free(heap);
                return a;
            }}"""

    def integer(self):
        name = self.rng.choice(INTEGERS)
        return self.rng.choice(
            [name, f"({name} + {self.rng.randint(1, 3)})", "2", f"(long)(3 * sin({self.variable()}))"]
        )

    def variable(self):
        return self.rng.choice(FLOATS)

    def cell(self, *arrays):
        return (
            f"{self.rng.choice(arrays)}[{self.rng.choice([f'{self.integer()} & 3', self.rng.randrange(4)])}]"
        )

    def value(self, depth=2):
        if not depth:
            return self.rng.choice(
                [self.variable(), self.variable(), "0.75", self.cell("shared", "row", "local", "heap")]
            )
        left, right = self.value(depth - 1), self.value(depth - 1)
        return self.rng.choice(
            [
                f"({left} + {right})",
                f"sin({left} * {right})",
                f"0.5 * ({left} - {right})",
                f"({self.test()} ? {left} : {right})",
            ]
        )

    def test(self):
        simple = [
            f"{self.variable()} < {self.rng.uniform(-1, 1):.3f}",
            f"({self.integer()} & 1)",
            "shared[1] > 0",
        ]
        return self.rng.choice([*simple, f"({simple[0]} && {simple[1]})"])

    def block(self, depth, in_loop, most=3):
        return "\n".join(self.statement(depth, in_loop) for _ in range(self.rng.randint(most - 2, most)))

    def statement(self, depth, in_loop):
        rng = self.rng
        kind = rng.choice(["simple"] + ["if", "for", "while", "switch"] * (depth > 0))
        self.loops += 1
        i = f"i{self.loops}"
        if kind == "if":
            then, otherwise = self.block(depth - 1, in_loop), self.block(depth - 1, in_loop)
            return f"if ({self.test()}) {{ {then} }} else {{ {otherwise} }}"
        if kind == "for":
            head = f"long {i} = 0, n = {self.integer()} & 3; {i} < n; {i}++"
            return f"for ({head}) {{ {self.block(depth - 1, True)} }}"
        if kind == "while":
            head = f"int {i} = 0; {i} < 4 && {self.test()}; {i}++"
            return f"for ({head}) {{ {self.block(depth - 1, True)} q += {i}; }}"
        if kind == "switch":
            a, b, c = (self.statement(0, False) for _ in range(3))
            return f"switch ({self.integer()} & 3) {{ case 0: {a} case 1: {b} break; default: {c} }}"
        return rng.choice(
            [
                f"{self.variable()} = {self.value()};",
                f"{self.variable()} = {self.value()};",
                f"{self.cell('local', 'heap', 'row')} = {self.value()};",
                f"{rng.choice(INTEGERS)} = {self.integer()} % 7;",
                "if (p) q = 17 / p;",
                "if (p >= 0 && p < 4) c += shared[p];",
                f"{self.variable()} = down{self.seed}({self.value(1)}, {self.integer()} & 3);",
                f"bump{self.seed}(&{self.cell('local', 'heap')}, {self.value(1)});",
                f"if ({self.test()}) {rng.choice(['break', 'continue']) if in_loop else 'goto done'};",
            ]
        )


def programs(seeds, depth=3):
    return "#include <math.h>\n#include <stdlib.h>\n" + "\n".join(
        Generator(seed).text(depth) for seed in seeds
    )
