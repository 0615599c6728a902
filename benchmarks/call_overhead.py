"""What one call from Python costs, over a call of `math.sin`. The functions do next to no work."""

import math
import timeit

import numpy as np

import enzbench as ez

SCALE = 2.0
CALLS, REPEATS = 500, 200  # Short runs, so that some escape every interruption.


def scalar(x):
    return SCALE * math.sin(x)


def of_array(x):
    return SCALE * x[0] * x[1]


def to_array(x):
    return SCALE * x


def nanoseconds(function, *args):
    names = [f"arg{number}" for number in range(len(args))]
    namespace = {"function": function, **dict(zip(names, args, strict=True))}
    function(*args)
    timer = timeit.Timer(f"function({', '.join(names)})", globals=namespace)
    return min(timer.repeat(REPEATS, CALLS)) / CALLS * 1e9


def main():
    x = np.array([1.0, 2.0, 3.0])
    c = ez.compile("double f(const double *x, long n) { return x[0] * x[n - 1]; }", lang="c")
    calls = {
        "primal, scalar": (ez.jit(scalar), 0.5),
        "primal, array result": (ez.jit(to_array), x),
        "grad, scalar": (ez.grad(scalar), 0.5),
        "grad, array": (ez.grad(of_array), x),
        "grad, array, in C": (ez.grad(c.f), x, 3),
        "value_and_grad, array": (ez.value_and_grad(of_array), x),
        "jvp, array": (ez.jvp, of_array, (x,), (x,)),
        "jacobian, array": (ez.jacobian(to_array), x),
    }
    baseline = nanoseconds(math.sin, 0.5)
    print(f"{'math.sin':24}{baseline:8.0f} ns")
    for name, call in calls.items():
        print(f"{name:24}{nanoseconds(*call) - baseline:8.0f} ns more")


if __name__ == "__main__":
    main()
