"""Structs by value, in the shapes that calling conventions treat differently. Every system runs these."""

import numpy as np
import pytest

import enzbench as ez

SOURCE = """
struct Empty {};
struct One { float a; };
struct Three { float a, b, c; };
struct Nested { Three inner; float last; };
struct Four { double v[4]; };
struct Five { double v[5]; };
struct Bytes { char a, b, c; };
struct Mixed { float a; int k; double d; };
struct Scaled { double *p, scale; };
struct Pointers { double *p, *q; };
struct alignas(16) Aligned { double a; long long k; };
double __enzyme_fwddiff(void *, ...);

double tagged(Empty first, double x, Empty second, int k) { return x * x * k; }
Nested floats(Nested n, One by) { n.last *= n.inner.c * by.a; return n; }
Four doubles(Four p, Five q) { p.v[3] *= q.v[4]; return p; }
Mixed mixed(Mixed m, Bytes by, Aligned wide) { m.d *= m.a * m.k * by.c * wide.a * wide.k; return m; }
double pointed(Scaled v, Pointers w) { return *v.p * v.scale * *w.q; }
double marked(double x) { return __enzyme_fwddiff((void *)tagged, Empty{}, x, 1.0, Empty{}, 3); }
"""


@pytest.fixture(scope="module")
def cell():
    return ez.compile(SOURCE, "cpp")


def test_empty_classes(cell):
    assert ez.grad(cell.tagged, 1)((), 2.0, (), 3) == cell.marked(2.0) == 12


def test_structs_of_floats(cell):
    assert ez.jvp(cell.floats, [((1, 2, 3), 4), (2,)], [((0, 0, 1), 0), (0,)])[1] == ((0, 0, 1), 8)
    assert cell.doubles(((1, 2, 3, 4),), ((1, 2, 3, 4, 5),)) == ((1, 2, 3, 20),)


def test_mixed_structs(cell):
    value, tangent = ez.jvp(cell.mixed, [(2, 3, 4), (0, 0, 5), (0.5, 7)], [(1, None, 0), None, None])
    assert (value, tangent[2]) == ((2, 3, 420), 210)
    two = np.array([2.0])
    assert ez.grad(cell.pointed)((two, 3.0), (None, two))[1] == 4
