"""The time from source to first gradient, in a warm process: against JAX, and by the length of the source."""

import importlib.util
import itertools
import os
import time

import numpy as np

import enzbench as ez

os.environ["ENZBENCH_CACHE"] = ""

REPEATS = 7
X = np.linspace(0.1, 1.0, 100)

# Each `{k}` is a new constant, so that no cache can answer.
LOOP = """
import math
def f(x):
    s = 0.0
    for i in range(len(x)):
        t = math.sin(x[i]) ** 2
        if t > 0.5:
            t = math.sqrt(t)
        s += {k} * t + math.exp(-x[i])
    return math.log(s)
"""
ARRAYS = """
import {numpy} as np
def f(x):
    t = np.sin(x) ** 2
    t = np.where(t > 0.5, np.sqrt(t), t)
    return np.log(np.sum({k} * t + np.exp(-x)))
"""
DECAY = """
import {numpy} as np
def f(weights):
    total = 0.0
    for w in weights:
        total += {k} * np.sum(w * w)
    return total
"""
constants = itertools.count(2)


def with_enzbench(template, argument=X):
    return ez.grad(ez.compile(template.format(k=next(constants), numpy="numpy")).f)(argument)


def with_jax(template):
    jax = importlib.import_module("jax")
    jax.config.update("jax_enable_x64", True)
    namespace = {}
    exec(template.format(k=next(constants), numpy="jax.numpy"), namespace)
    return jax.jit(jax.grad(namespace["f"]))(X).block_until_ready()


def long_function(steps, lines):
    body = [steps[line % len(steps)].format(i=line % len(X)) for line in range(lines)]
    head = ["import math\nimport {numpy} as np\ndef f(x):", "s = t = 1.0"]
    return "\n    ".join([*head, *body, "return s + t + np.sum(x)"])


def scalar_lines(count):
    steps = ["s = s * 0.5 + math.sin(x[{i}]) * t", "t = t + {{k}} * math.tanh(s * x[{i}])"]
    return with_enzbench(long_function(steps, count))


def array_lines(count):
    steps = ["y = np.tanh(x * {i}) + {{k}}", "x = x * y / np.sum(y * y)", "s = s + np.sum(x[1:] * y[:-1])"]
    return with_enzbench(long_function(steps, count))


def arrays_in_a_list(count):
    return with_enzbench(DECAY, [X.copy() for _ in range(count)])


SIZES = {scalar_lines: (10, 100, 1000), array_lines: (3, 30, 300), arrays_in_a_list: (2, 20, 200)}


def milliseconds(first_gradient, program, repeats=REPEATS):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        first_gradient(program)
        times.append(time.process_time() - start)
    return min(times) * 1e3


def main():
    ours = {"loop": milliseconds(with_enzbench, LOOP), "arrays": milliseconds(with_enzbench, ARRAYS)}
    theirs = milliseconds(with_jax, ARRAYS) if importlib.util.find_spec("jax") else None
    for name, taken in ours.items():
        against = f", {taken / theirs:.2f} times JAX's {theirs:.0f} ms" if theirs else ""
        print(f"ten lines, as {name}: {taken:.0f} ms{against}")
    for program, sizes in SIZES.items():
        times = [milliseconds(program, size, 1) for size in sizes]
        growth = " and ".join(f"{long / short:.1f}" for short, long in itertools.pairwise(times))
        listed = ", ".join(f"{size:,} in {taken:.0f} ms" for size, taken in zip(sizes, times, strict=True))
        print(f"{program.__name__.replace('_', ' ')}: {listed}; {growth} times as long", flush=True)


if __name__ == "__main__":
    main()
