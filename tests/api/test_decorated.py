"""A function behind an ordinary decorator."""

import functools

import enzbench as ez


def doubled(f):
    @functools.wraps(f)
    def wrapper(*args, **keywords):
        return 2 * f(*args, **keywords)

    return wrapper


@doubled
def square(x, scale=3.0):
    return scale * x * x


def test_the_derivative_includes_the_wrapper():
    assert ez.grad(square)(2.0) == 24
