"""A tridiagonal Jacobian of 8,000 rows, sparse against dense. The dense one needs about 1.5 GB."""

from functools import partial

import numpy as np
from race import best_times

import enzbench as ez

ROWS = 8000


def bratu(u):
    r = np.exp(u) / len(u) ** 2 - 2 * u
    r[1:] += u[:-1]
    r[:-1] += u[1:]
    return r


def main():
    u = np.sin(np.arange(ROWS))
    sparse, dense = ez.jacobian(bratu, sparse=True), ez.jacobian(bratu)
    np.testing.assert_allclose(sparse(u) @ u, dense(u) @ u, atol=1e-12)
    calls = {
        "sparse": partial(sparse, u),
        "dense": partial(dense, u),
        "jvp": partial(ez.jvp, bratu, (u,), (u,)),
    }
    times = best_times(calls.items())
    print(f"sparse: {times['sparse'] / 1e3:.2f} ms, as long as {times['sparse'] / times['jvp']:.0f} jvps")
    print(f"dense / sparse: {times['dense'] / times['sparse']:.0f}")


if __name__ == "__main__":
    main()
