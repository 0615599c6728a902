"""How much `ez.batch` gains over a native scalar loop that LLVM has not vectorised.

python benchmarks/batching.py [WIDTH ...]
"""

import sys

import numpy as np

import enzbench as ez


def oscillator(damping):
    """200 Euler steps of a damped Duffing oscillator."""
    position, speed = 1.0, 0.0
    for _ in range(200):
        force = -position - 0.3 * position**3 - damping * speed
        position, speed = position + 0.02 * speed, speed + 0.02 * force
    return position


def cube_root(a):
    """Newton's method, for as many steps as this `a` needs."""
    x = a
    while abs(x * x * x - a) > 1e-13 * a:
        x -= (x * x * x - a) / (3 * x * x)
    return x


def main(widths):
    rng = np.random.default_rng(0)
    races = {
        "gradient of a 200-step ODE": (ez.grad(oscillator), rng.uniform(0.05, 0.5, 1024)),
        "Newton, with trips that differ by lane": (cube_root, np.exp(rng.uniform(0, 6, 4096))),
    }
    for name, (f, items) in races.items():
        timing = ez.timing(f, items, widths=widths, kind="batch")
        for width in widths:
            ratio, used = timing.speedup[width], timing.utilisation[width]
            print(f"{name:40} width {width:2}: {ratio:5.2f} times, {used:4.0%} of lanes live")


if __name__ == "__main__":
    main([int(width) for width in sys.argv[1:]] or [8])
