"""Independent answers for the engine's tests."""

import math

import numpy as np

import enzbench as ez


class Unsuitable(Exception):
    """The run came close to a kink or a branch point, or its numbers grew too large to compare."""


def _tame(number):
    if not abs(number) < 1e4:
        raise Unsuitable
    return number


def _on_duals(method):
    """Makes the other operand a dual number too, or leaves an array to NumPy."""

    def lifted(self, other):
        return NotImplemented if isinstance(other, np.ndarray) else method(self, Dual.of(other))

    return lifted


class Dual:
    """A number with its slopes. It is `exact` if no order of operations could have rounded it."""

    __slots__ = ("exact", "slope", "value")

    def __init__(self, value, slope=0.0, exact=False):
        self.value, self.slope, self.exact = value, slope, exact

    @staticmethod
    def of(number):
        return number if isinstance(number, Dual) else Dual(number, exact=True)

    def chain(self, value, derivative):
        return Dual(value, derivative * self.slope)

    def sin(self):
        return self.chain(math.sin(_tame(self.value)), math.cos(self.value))

    def cos(self):
        return self.chain(math.cos(_tame(self.value)), -math.sin(self.value))

    def _with(self, other, value, slope):
        is_short = self.value * 2**16 % 1 == other.value * 2**16 % 1 == 0
        return Dual(value, slope, self.exact and other.exact and is_short)

    @_on_duals
    def __add__(self, other):
        return self._with(other, self.value + other.value, self.slope + other.slope)

    @_on_duals
    def __sub__(self, other):
        return self._with(other, self.value - other.value, self.slope - other.slope)

    @_on_duals
    def __mul__(self, other):
        product = _tame(self.value * other.value)
        return self._with(other, product, self.slope * other.value + self.value * other.slope)

    @_on_duals
    def __truediv__(self, other):
        if abs(other.value) < 1e-3:
            raise Unsuitable
        return self * other.chain(1 / other.value, -1 / other.value**2)

    @_on_duals
    def __lt__(self, other):
        """Rounding must not decide between two numbers whose slopes differ."""
        is_close = abs(self.value - other.value) < 1e-6 and not (self.exact and other.exact)
        if is_close and np.abs(self.slope - other.slope).max() > 1e-12:
            raise Unsuitable
        return self.value < other.value

    def __abs__(self):
        return 0 - self if self < 0 else self

    __radd__, __rmul__ = __add__, __mul__
    __rsub__ = _on_duals(lambda self, other: other - self)
    __rtruediv__ = _on_duals(lambda self, other: other / self)
    __gt__ = _on_duals(lambda self, other: other < self)
    __le__ = _on_duals(lambda self, other: not other < self)
    __ge__ = _on_duals(lambda self, other: not self < other)


def differences(f, x, *rest, step=1e-6):
    """Central differences of the primal, which may overwrite its argument."""
    moves = step * np.eye(len(x))
    return np.array([(f(x + move, *rest) - f(x - move, *rest)) / (2 * step) for move in moves])


def c_function(source, **options):
    headers = "#include <math.h>\n#include <stdint.h>\n#include <stdlib.h>\n#include <string.h>\n"
    return ez.compile(headers + source, lang="c", **options).f


def assert_every_mode_agrees(f, x, *rest, rtol=1e-6, step=1e-6):
    expected = differences(f, x, *rest, step=step)
    assert np.abs(expected).max() > 0
    tolerance = {"rtol": rtol, "atol": rtol * np.abs(expected).max()}
    np.testing.assert_allclose(ez.grad(f)(x, *rest), expected, **tolerance)
    np.testing.assert_allclose(ez.jacobian(f, mode="forward", width=3)(x, *rest), expected, **tolerance)
