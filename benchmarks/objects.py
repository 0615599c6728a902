"""What classes and trees cost: each gradient against that of the same model in plain variables and arrays."""

from functools import partial

import numpy as np
from race import best_times

import enzbench as ez

STEPS = 200


class Chain:
    def __init__(self, x):
        self.x, self.v = x, 0 * x

    def step(self):
        self.v = self.v - 0.01 * np.sin(self.x)
        self.x = self.x + 0.01 * self.v


def in_variables(x):
    v = 0 * x
    for _ in range(STEPS):
        v = v - 0.01 * np.sin(x)
        x = x + 0.01 * v
    return np.sum(x * x)


def in_an_instance(x):
    chain = Chain(x)
    for _ in range(STEPS):
        chain.step()
    return np.sum(chain.x * chain.x)


def in_a_list_of_instances(x):
    """The list is made at run time, so the attributes live on the heap."""
    links = [Chain(start) for start in x]
    for _ in range(STEPS):
        for link in links:
            link.step()
    return sum(link.x * link.x for link in links)


def main():
    x = np.linspace(0, 1, 100)
    models = in_variables, in_an_instance, in_a_list_of_instances
    calls = {f.__name__: partial(ez.grad(f), x) for f in models}
    for call in calls.values():
        np.testing.assert_allclose(call(), calls["in_variables"]())
    times = best_times(calls.items())
    for name in list(calls)[1:]:
        print(f"{name} / in_variables: {times[name] / times['in_variables']:.2f}")
    small = {
        "tuple": partial(ez.grad(lambda p: p[0] * p[1][0]), (2.0, x)),
        "dictionary": partial(ez.grad(lambda p: p["k"] * p["w"][0]), {"k": 2.0, "w": x}),
    }
    times = best_times(small.items())
    print(f"a call with a dictionary / with a tuple: {times['dictionary'] / times['tuple']:.2f}")


if __name__ == "__main__":
    main()
