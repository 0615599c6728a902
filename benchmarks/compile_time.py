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
constants = itertools.count(2)


def with_enzbench(template):
    return ez.grad(ez.compile(template.format(k=next(constants), numpy="numpy")).f)(X)


def with_jax(template):
    jax = importlib.import_module("jax")
    jax.config.update("jax_enable_x64", True)
    namespace = {}
    exec(template.format(k=next(constants), numpy="jax.numpy"), namespace)
    return jax.jit(jax.grad(namespace["f"]))(X).block_until_ready()


def long_function(lines):
    steps = ["s = s * 0.5 + math.sin(x[{i}]) * t", "t = t + {{k}} * math.tanh(s * x[{i}])"]
    body = [steps[line % 2].format(i=line % len(X)) for line in range(lines)]
    return "\n    ".join(["import math\ndef f(x):", "s = t = 1.0", *body, "return s + t"])


def milliseconds(first_gradient, template, repeats=REPEATS):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        first_gradient(template)
        times.append(time.perf_counter() - start)
    return min(times) * 1e3


def main():
    ours = {"loop": milliseconds(with_enzbench, LOOP), "arrays": milliseconds(with_enzbench, ARRAYS)}
    theirs = milliseconds(with_jax, ARRAYS) if importlib.util.find_spec("jax") else None
    for name, taken in ours.items():
        against = f", {taken / theirs:.2f} times JAX's {theirs:.0f} ms" if theirs else ""
        print(f"ten lines, as {name}: {taken:.0f} ms{against}")
    short, long = (milliseconds(with_enzbench, long_function(lines), 2) for lines in (100, 1000))
    print(f"100 lines: {short:.0f} ms; 1,000 lines: {long:.0f} ms, {long / short:.1f} times as long")


if __name__ == "__main__":
    main()
