"""Random C programs, each with a reference that shares nothing with enzbench.

Every piece of a program is made twice: as C text, and as a Python closure that runs it on dual numbers.
"""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass, replace
from operator import add, mul, sub

import numpy as np

from tests.reference import Dual, Unsuitable

INPUTS = 6
REACH = 4  # Every pointer has this many elements after it.
HEADER = """
#include <math.h>
#include <stdlib.h>
#include <string.h>
typedef struct { double u; int k; double w; } Big;
typedef struct { double u, w; } Small;
"""
UNARY = {
    "sin({})": Dual.sin,
    "cos({})": Dual.cos,
    "tanh({})": lambda a: a.chain(math.tanh(a.value), 1 - math.tanh(a.value) ** 2),
    "hypot({}, 1)": lambda a: a.chain(math.hypot(a.value, 1), a.value / math.hypot(a.value, 1)),
    "(1 / (2 + sin({})))": lambda a: a.chain(
        1 / (2 + math.sin(a.value)), -math.cos(a.value) / (2 + math.sin(a.value)) ** 2
    ),
    "fabs({} + 0.13)": lambda a: Dual(-0.13) - a if a < Dual(-0.13) else a + Dual(0.13),
}
BINARY = {
    "({} + {})": add,
    "({} - {})": sub,
    "({} * {})": mul,
    "fmax({}, 0.21 + {})": lambda a, b: max(a, b + Dual(0.21)),
}


@dataclass(frozen=True)
class Piece:
    """An expression's closure gives its value. A statement's gives None, or how it jumps."""

    text: str
    run: Callable


@dataclass(frozen=True)
class Context:
    depth: int
    counters: tuple[str, ...] = ()  # Loop counters in scope, all below REACH.
    in_loop: bool = False
    helpers: tuple["Helper", ...] = ()


@dataclass(frozen=True)
class Helper:
    name: str
    run: Callable


class Generator:
    """Each function has scalars a, b, c, structs s, t (Big) and m (Small), pointers p, q and an array v."""

    def __init__(self, seed):
        self.random, self.name, self.names = random.Random(seed), f"f{seed}", 0
        self.size = 30 if seed % 40 == 39 else 5  # Most programs are small, since compiling takes the time.
        self.room = 0  # For how many more statements.

    def fresh(self, stem):
        self.names += 1
        return f"{stem}{self.names}"

    def index(self, context):
        shift, counter = self.random.randrange(REACH), self.random.choice([*context.counters, "n"])
        kind = self.random.random()
        if kind < 0.35 and counter != "n":
            return Piece(counter, lambda env: env[counter])
        if kind < 0.6:
            return Piece(f"({counter} + {shift}) % {REACH}", lambda env: (env[counter] + shift) % REACH)
        if kind < 0.65:
            return Piece(f"(a < 0.3 ? {shift} : 1)", lambda env: shift if env["a"] < Dual(0.3) else 1)
        return Piece(str(shift), lambda env: shift)

    def pointer(self):
        name = self.random.choice(["p", "p", "q", "q", "v", "v", "v + 2", "g"])
        if name == "v + 2":
            return Piece("(v + 2)", lambda env: (env["v"][0], 2))
        return Piece(f"{self.name}_g" if name == "g" else name, lambda env: env[name])

    def place(self, context):
        """Its closure gives a container and a key."""
        if self.random.random() < 0.5:
            name = self.random.choice(["a", "b", "c", "a", "b", "s.u", "s.w", "t.w", "m.u", "m.w"])
            return Piece(name, lambda env: (env, name))
        pointer, index = self.pointer(), self.index(context)
        return Piece(
            f"{pointer.text}[{index.text}]",
            lambda env: (pointer.run(env)[0], pointer.run(env)[1] + index.run(env)),
        )

    def expression(self, context, depth=2):
        kind = self.random.random()
        if depth == 0 or kind < 0.15:
            if self.random.random() < 0.1:
                number = round(self.random.uniform(-1, 1), 3)
                return Piece(f"({number})", lambda env: Dual(number))
            place = self.place(context)
            return Piece(place.text, lambda env: _read(*place.run(env)))
        left, right = self.expression(context, depth - 1), self.expression(context, depth - 1)
        if kind < 0.4:
            text, function = self.random.choice(list(UNARY.items()))
            return Piece(text.format(left.text), lambda env: function(left.run(env)))
        if kind < 0.47:
            test = self.condition(context)
            return Piece(
                f"({test.text} ? {left.text} : {right.text})",
                lambda env: (left if test.run(env) else right).run(env),
            )
        text, function = self.random.choice(list(BINARY.items()))
        return Piece(text.format(left.text, right.text), lambda env: function(left.run(env), right.run(env)))

    def condition(self, context):
        if self.random.random() < 0.3:
            index, bound = self.index(context), self.random.randrange(1, REACH)
            return Piece(f"{index.text} < {bound}", lambda env: index.run(env) < bound)
        value, bound = self.expression(context, 0), round(self.random.uniform(-0.5, 1), 4)
        return Piece(f"{value.text} < {bound}", lambda env: value.run(env) < Dual(bound))

    def block(self, context, most=3):
        inner = replace(context, depth=context.depth - 1)
        count = self.random.randint((most + 1) // 2, most)
        statements = [self.statement(inner) for n in range(count) if n == 0 or self.room > 0]
        return Piece(
            "{\n" + "\n".join(each.text for each in statements) + "\n}",
            lambda env: next((jump for each in statements if (jump := each.run(env))), None),
        )

    def statement(self, context):
        self.room -= 1
        kinds = [self.assignment] * 6 + [self.struct_copy, self.pointer_move, self.memory_move, self.jump]
        kinds += [self.jump] * context.in_loop + [self.call] * 4 * bool(context.helpers)
        if context.depth > 0 and self.room > 0:
            kinds += (
                [self.branch] * 2
                + [self.counted_loop] * 4
                + [self.open_loop, self.switch, self.gotos, self.heap]
            )
        return self.random.choice(kinds)(context)

    def assignment(self, context):
        place, value = self.place(context), self.expression(context)
        sign, function = self.random.choice([("", lambda old, new: new)] * 2 + [("+", add), ("*", mul)])

        def run(env):
            holder, key = place.run(env)
            holder[key] = function(holder[key], value.run(env))

        return Piece(f"{place.text} {sign}= {value.text};", run)

    def struct_copy(self, context):
        to, source = self.random.sample("st", 2)
        return Piece(
            f"{to} = {source};",
            lambda env: env.update({f"{to}.{key}": env[f"{source}.{key}"] for key in "uw"}),
        )

    def pointer_move(self, context):
        if self.random.random() < 0.5:
            return Piece(
                "{ double *old = p; p = q; q = old; }", lambda env: env.update(p=env["q"], q=env["p"])
            )
        name, target = self.random.choice("pq"), self.pointer()
        return Piece(f"{name} = {target.text};", lambda env: env.update({name: target.run(env)}))

    def memory_move(self, context):
        to, source, count = self.pointer(), self.pointer(), self.index(context)
        clears = self.random.random() < 0.2

        def run(env):
            (cells, start), (others, first), length = to.run(env), source.run(env), count.run(env)
            cells[start : start + length] = [Dual(0.0)] * length if clears else others[first : first + length]

        size = f"({count.text}) * sizeof(double)"
        return Piece(
            f"memset({to.text}, 0, {size});" if clears else f"memmove({to.text}, {source.text}, {size});", run
        )

    def heap(self, context):
        """A scratch buffer that is freed long before the reverse sweep."""
        source, to, factor = self.pointer(), self.pointer(), self.random.choice("abc")

        def run(env):
            (cells, start), (others, first) = to.run(env), source.run(env)
            scratch = [others[first + j] * env[factor] for j in range(env["n"])]
            for j, value in enumerate(reversed(scratch)):
                cells[start + j] = UNARY["sin({})"](value)

        return Piece(
            f"{{ double *h = malloc(n * sizeof *h); for (int j = 0; j < n; "
            f"j++) h[j] = {source.text}[j] * {factor};\n"
            f"for (int j = 0; j < n; j++) {to.text}[j] = sin(h[n - 1 - j]); free(h); }}",
            run,
        )

    def jump(self, context):
        test, word = (
            self.condition(context),
            self.random.choice(["break", "continue"] * 2 * context.in_loop + ["return"]),
        )
        text = "goto done" if word == "return" else word
        return Piece(f"if ({test.text}) {text};", lambda env: word if test.run(env) else None)

    def branch(self, context):
        test, then, otherwise = self.condition(context), self.block(context), self.block(context, 2)
        return Piece(
            f"if ({test.text}) {then.text} else {otherwise.text}",
            lambda env: (then if test.run(env) else otherwise).run(env),
        )

    def counted_loop(self, context):
        counter, bound = self.fresh("i"), self.random.choice([*context.counters, "n", "n", "4"])
        body = self.block(replace(context, counters=(*context.counters, counter), in_loop=True))
        header, steps = self.random.choice(
            [(f"{counter} = 0; {counter} < {bound}; {counter}++", range)] * 3
            + [(f"{counter} = {bound} - 1; {counter} >= 0; {counter}--", lambda n: reversed(range(n)))]
            + [(f"{counter} = 1; {counter} < {bound}; {counter} += 2", lambda n: range(1, n, 2))]
        )
        return Piece(
            f"for (int {header}) {body.text}",
            lambda env: _loop(env, counter, steps(env.get(bound, REACH)), body),
        )

    def open_loop(self, context):
        counter, test = self.fresh("k"), self.condition(context)
        body = self.block(replace(context, counters=(*context.counters, counter), in_loop=True))

        def steps(env):
            yield 0
            for step in range(1, REACH):
                if not test.run(env):
                    return
                yield step

        return Piece(
            f"{{ int {counter} = 0; do {body.text} while (++{counter} < {REACH} && {test.text}); }}",
            lambda env: _loop(env, counter, steps(env), body),
        )

    def switch(self, context):
        """The first case falls through."""
        selector = self.index(context)
        first, second, other = (self.block(replace(context, in_loop=False), 2) for _ in range(3))

        def run(env):
            cases = {0: [first, second], 2: [second]}.get(selector.run(env), [other])
            return next((jump for case in cases if (jump := case.run(env))), None)

        return Piece(
            (
                f"switch ({selector.text}) {{ case 0: {first.text} case 2: {second.text} break; "
                f"default: {other.text} }}"
            ),
            run,
        )

    def gotos(self, context):
        """Blocks that jump to each other, forwards and backwards: often an irreducible loop."""
        fuel, labels = self.fresh("fuel"), [self.fresh("label") for _ in range(3)]
        parts = [(self.condition(context), self.random.randrange(3), self.block(context, 2)) for _ in labels]

        def run(env):
            position, left = 0, 4
            while position < len(parts):
                test, target, body = parts[position]
                if left > 0 and test.run(env):
                    position, left = target, left - 1
                elif jump := body.run(env):
                    return jump
                else:
                    position += 1
            return None

        lines = [
            f"{label}: if ({fuel} > 0 && {test.text}) {{ {fuel}--; goto {labels[target]}; }} {body.text}"
            for label, (test, target, body) in zip(labels, parts, strict=True)
        ]
        return Piece(f"{{ int {fuel} = 4;\n" + "\n".join(lines) + "\n}", run)

    def call(self, context):
        helper, p, q, a = (
            self.random.choice(context.helpers),
            self.pointer(),
            self.pointer(),
            self.expression(context, 1),
        )

        def run(env):
            env["m.u"], env["m.w"] = helper.run(env, p.run(env), q.run(env), a.run(env), env["n"] - 1)

        return Piece(
            f"if (n > 0) m = {helper.name}({p.text}, {q.text}, {a.text}, s, n - 1);",
            lambda env: run(env) if env["n"] > 0 else None,
        )

    def function(self, name, helpers, depth):
        """A function may call itself, since `n` goes down at each call."""

        def run(caller, p, q, a, n):
            env = {"p": p, "q": q, "a": a, "n": n, "g": caller["g"], "b": p[0][p[1] + 1], "c": Dual(0.5)}
            env |= {
                "s.u": caller["s.u"],
                "s.w": caller["s.w"],
                "t.u": a,
                "t.w": env["b"],
                "m.u": a,
                "m.w": Dual(0.25),
            }
            env["v"] = ([*q[0][q[1] : q[1] + REACH], a, Dual(0.3)], 0)
            body.run(env)
            cells = [
                env[pointer][0][env[pointer][1] + j]
                for pointer, j in [("p", 0), ("q", 3), ("v", 1), ("v", 4)]
            ]
            first = env["a"] * env["m.w"] + env["s.u"] + cells[0] * cells[2]
            return first, env["b"] * env["t.w"] + env["c"] * env["m.u"] + cells[1] - cells[3]

        helper, self.room = Helper(name, run), self.size * depth // 2
        recursive = (helper,) * (self.random.random() < 0.1)
        body = self.block(Context(depth, helpers=(*helpers, *recursive)), 2 * depth)
        inlining = self.random.choice(["__attribute__((noinline))", ""])
        text = f"""static {inlining} Small {name}(double *p, double *q, double a, Big s, int n) {{
double b = p[1], c = 0.5, v[{INPUTS}]; Big t = {{a, n, b}}; Small m = {{a, 0.25}};
memcpy(v, q, {REACH} * sizeof *v); v[4] = a; v[5] = 0.3;
{body.text}
done: return (Small){{a * m.w + s.u + p[0] * v[1], b * t.w + c * m.u + q[3] - v[4]}};
}}"""
        return helper, text


def _read(holder, key):
    return holder[key]


def _loop(env, counter, steps, body):
    for env[counter] in steps:
        jump = body.run(env)
        if jump in ("break", "return"):
            return jump if jump == "return" else None
    return None


@dataclass(frozen=True)
class Case:
    name: str  # Of the function `double name(double *x, int n)`.
    text: str
    x: np.ndarray
    n: int
    value: float
    gradient: np.ndarray


def generate(seed):
    """Programs are drawn until one stays clear of kinks."""
    generator = Generator(seed)
    while True:
        try:
            return _case(generator)
        except Unsuitable:
            continue


def _case(generator):
    name, helpers, texts = generator.name, [], []
    for depth in [2] * generator.random.choice([0, 0, 1]) + [3]:
        helper, text = generator.function(generator.fresh(f"{name}_helper"), helpers, depth)
        helpers.append(helper)
        texts.append(text)
    shift, n = generator.random.randrange(INPUTS - REACH + 1), generator.random.randint(2, REACH)
    text = f"""static double {name}_g[{REACH}];
{chr(10).join(texts)}
double {name}(double *x, int n) {{
memcpy({name}_g, x + 2, sizeof {name}_g);
Small r = {helper.name}(x, x + {shift}, x[5], (Big){{x[4], 7, x[0]}}, n);
return r.u + 0.7 * r.w + x[2] * x[4] + 0.3 * {name}_g[1];
}}"""
    point = np.array([generator.random.uniform(-1, 1) for _ in range(INPUTS)])
    x = [Dual(float(value), slope) for value, slope in zip(point, np.eye(INPUTS), strict=True)]
    caller = {"g": (x[2:], 0), "s.u": x[4], "s.w": x[0]}
    first, second = helper.run(caller, (x, 0), (x, shift), x[5], n)
    result = first + Dual(0.7) * second + x[2] * x[4] + Dual(0.3) * caller["g"][0][1]
    gradient = result.slope + np.zeros(INPUTS)
    if np.abs(gradient).max() > 1e4:
        raise Unsuitable
    return Case(name, text, point, n, result.value, gradient)
