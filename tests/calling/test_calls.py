"""Calling a Function: what is converted, what is written back and what is refused."""

import ctypes
import inspect
import math
import pydoc
import subprocess
import sys
from collections import namedtuple

import numpy as np
import pytest

import enzbench as ez

C = """
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
typedef struct { double x, y; int tag; } Point;
typedef struct { double *data; long n; } Span;
double sum(const double *x, long n) { double s = 0; for (long i = 0; i < n; i++) s += x[i]; return s; }
void scale(double *x, int n, double k) { for (int i = 0; i < n; i++) x[i] *= k; }
Point mirror(Point p) { return (Point){p.y, p.x, -p.tag}; }
double dot(const Point *p, int n) { double s = 0; while (n--) s += p[n].x * p[n].y * p[n].tag; return s; }
double or_else(const double *p, double lambda) { return p ? *p : lambda; }
unsigned char next(unsigned char c) { return c + 1; }
bool odd(unsigned long n) { return n & 1; }
float half(float x) { return x / 2; }
long length(const char *text) { return strlen(text); }
double first(Span *s) { return s->data[0] * s->n; }
double *make(double x) { double *p = malloc(8); *p = x; return p; }
static double gain = 2;
static int calls;
void set_gain(double g) { gain = g; }
double amplify(double x) { calls++; return gain * x * x; }
int count(void) { return calls; }
"""


@pytest.fixture(scope="module")
def c():
    return ez.compile(C, lang="c")


class Point(ctypes.Structure):
    _fields_ = (("x", ctypes.c_double), ("y", ctypes.c_double), ("tag", ctypes.c_int))


def test_importing_loads_no_notebook_layer():
    code = "import sys, enzbench as ez; ez.grad; print({'IPython', 'matplotlib'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


@pytest.mark.parametrize(
    "given",
    [
        np.array([1.0, 2.0, 3.0]),
        [1, 2, 3],
        (1.0, 2.0, 3.0),
        np.array([1, 2, 3]),
        np.array([1, 2, 3], np.float32),
        np.array([1, 2, 3], ">f8"),
        np.array([3.0, 9.0, 2.0, 9.0, 1.0])[::-2],
        (ctypes.c_double * 3)(1, 2, 3),
    ],
    ids=lambda given: type(given).__name__,
)
def test_anything_like_an_array_serves_for_a_pointer(c, given):
    assert [c.sum(given, 3) for _ in range(2)] == [6.0, 6.0]


def test_converted_arguments_are_written_back(c):
    matrix, single, rows = np.ones((2, 2)), np.ones(2, np.float32), [[1, 2], [3, 4]]
    c.scale(matrix[:, 0], 2, 3)
    c.scale(single, 2, 0.5)
    c.scale(rows, 4, 0.5)
    assert (matrix.tolist(), single.tolist(), rows) == ([[3, 1], [3, 1]], [0.5, 0.5], [[0.5, 1], [1.5, 2]])


def test_memory_that_cannot_take_the_writes_is_refused(c):
    frozen = np.ones(2)
    c.scale(frozen, 2, 1.0)
    frozen.flags.writeable = False
    assert c.sum(frozen, 2) == 2
    for given, why in [
        (frozen, "read-only"),
        (np.arange(2), "floats may be written"),
        ((1.0, 2.0), "cannot change"),
    ]:
        with pytest.raises(ez.SignatureError, match=why):
            c.scale(given, 2, 0.5)


@pytest.mark.parametrize(
    ("args", "why"),
    [
        ((1.0, 1), "takes an array"),
        (("abc", 1), "array of numbers"),
        (([[1.0], [1.0, 2.0]], 1), "rows of equal length"),
        ((np.ones(1, complex).astype(object), 1), "takes numbers"),
        ((np.ones(1), 1.5), "takes an integer"),
        ((np.ones(1), 2**63), "out of range"),
        ((np.ones(1),), "missing a required argument"),
    ],
)
def test_a_mismatch_names_the_line(c, args, why):
    c.sum(np.ones(1), 1)
    with pytest.raises(TypeError, match=rf"(?s)line 7: .*{why}.*double sum"):
        c.sum(*args)


def test_structs(c):
    assert c.mirror((1, 2.0, 3)) == c.mirror((1, 2.0, 3)) == c.mirror(Point(1, 2, 3)) == (2.0, 1.0, -3)
    packed = np.array([(2, 3, 1), (1, 1, 4)], [("a", "f8"), ("b", "f8"), ("c", "i4")])
    assert c.dot(packed, 2) == c.dot([(2, 3, 1), (1, 1, 4)], 2) == 10
    assert c.dot(Point(2, 3, 2), 1) == c.dot(ctypes.byref(Point(2, 3, 2)), 1) == 12
    with pytest.raises(ez.SignatureError, match=r"a tuple of 3 \(x, y, tag\)"):
        c.mirror((1.0, 2.0))


def test_scalars_null_and_strings(c):
    for _ in range(2):
        assert (c.next(254), c.next(255), c.odd(2**64 - 1), c.odd(4)) == (255, 0, True, False)
        assert (c.or_else(None, 3), c.or_else(None, lambda_=4), c.or_else(np.array(5.0), 0)) == (3, 4, 5)
        assert repr(c.half(3)) == repr(np.float32(1.5))
    assert c.length("naïve") == 6


def test_pointers_go_out_and_come_back(c):
    class Span(ctypes.Structure):
        _fields_ = (("data", ctypes.POINTER(ctypes.c_double)), ("n", ctypes.c_long))

    block = c.make(2.5)
    c.make(7.0)
    assert (block[0], c.sum(block, 1), c.first(Span(block, 2))) == (2.5, 2.5, 5.0)


def test_a_module_has_one_set_of_globals(c):
    assert c.amplify(3) == 18
    c.set_gain(5)
    assert (c.amplify(1), ez.grad(c.amplify)(3), ez.grad(c.amplify, opt=0)(1), c.count()) == (5, 30, 10, 4)
    assert ez.jit(lambda x: c.amplify(x) + 1)(2.0) == 21
    assert c.count() == 5
    assert ez.compile(C, lang="c").count() == 0


def test_keywords_defaults_and_help():
    @ez.jit
    def line(x, slope=2.0, *rest, offset=1.0):
        """A straight line."""
        return slope * x + offset + sum(rest)

    assert [line(3.0), line(3.0), line(3.0, offset=0), line(slope=1, x=2), line(1.0, 1.0, 5.0)] == [
        7,
        7,
        6,
        3,
        7,
    ]
    assert ez.grad(line, "slope")(3.0) == 3
    assert ez.grad(line, 2)(3.0, 1.0, 5.0) == 1
    for f in (line, ez.grad(line)):
        assert str(inspect.signature(f)) == "(x, slope=2.0, *rest, offset=1.0)"
        assert "(x, slope=2.0, *rest, offset=1.0)" in pydoc.render_doc(f)
        assert "A straight line." in pydoc.render_doc(f)


def test_a_c_signature_shows_the_declared_types(c):
    assert str(inspect.signature(c.sum)) == "(x: 'const double *', n: 'long') -> 'double'"


def test_python_arrays_keep_their_strides_and_aliases():
    @ez.jit
    def shift(a, b):
        for i in range(len(a)):
            a[i] += b[i]
        return a * 2, len(a)

    x, expected = np.arange(6.0), np.arange(6.0)
    for _ in range(2):
        for views in (lambda v: (v[1:], v[:-1]), lambda v: (v[::-2], v[::2])):
            np.testing.assert_equal(shift(*views(x)), shift.origin(*views(expected)))
            np.testing.assert_equal(x, expected)


def test_globals_are_read_at_each_call():
    m = ez.compile("k = 2.0\nw = [1.0, 2.0]\ndef g(x): return x * x\ndef f(x): return k * g(x) * w[1]")
    slope = ez.grad(m.f)
    assert [slope(1.0), slope(1.0)] == [8, 8]
    m.k, m.w = 3.0, np.array([0.0, 1.0])
    assert [slope(1.0), slope(1.0)] == [6, 6]
    m.k, m.w[1] = 1, 5.0
    assert [slope(1.0), slope(1.0)] == [10, 10]
    m.g = math.sin
    assert slope(0.0) == 5
    del m.k
    with pytest.raises((ez.CompileError, NameError), match="k"):
        slope(0.0)


def test_methods_named_tuples_and_functions_as_arguments():
    Spring = namedtuple("Spring", "k rest")

    class Model:
        def __init__(self):
            self.weight = 2.0

        @ez.jit
        def energy(self, spring, shape, x):
            return self.weight * spring.k * shape(x - spring.rest)

    model = Model()
    assert [model.energy(Spring(3.0, 1.0), shape, 1.0) for shape in (math.cos, math.cos, math.sin)] == [
        6,
        6,
        0,
    ]


@pytest.mark.parametrize(
    ("lang", "text"),
    [
        ("python", "def f(x):\n    # é\n    return x * x\n"),
        ("c", "double f(double x) {\n  return x * x; /* é */\n}\n"),
        ("cpp", "double f(double x) {\n  return [&] { return x * x; }();\n}\n"),
        ("llvm", "define double @f(double %x) {\n  %y = fmul double %x, %x\n  ret double %y\n}\n"),
    ],
)
def test_source_as_it_is_saved_and_in_the_wrong_language(lang, text):
    messy = "\ufeff\r\n" + "".join(f"\t{line}\r\n" for line in text.splitlines())
    assert ez.grad(ez.compile(messy, lang=lang).f)(3) == 6
    if lang != "cpp":
        with pytest.raises(ez.CompileError, match=f"--lang {lang}"):
            ez.compile(text, lang="c" if lang == "python" else "python")


def test_options_are_inherited_overridden_and_checked():
    f = ez.compile("import math\ndef f(x, k=0.0): return k * math.log(x)", strong_zero=True).f
    assert ez.grad(f)(0.0) == 0
    assert math.isnan(ez.grad(f, strong_zero=False)(0.0))
    for options, why in [
        ({"fast_math": True}, "did you mean `fastmath`"),
        ({"checks": "no"}, "True or False"),
    ]:
        with pytest.raises(ez.SignatureError, match=why):
            ez.grad(f, **options)


def test_function_pointers_in_globals_mean_the_same_to_every_function():
    m = ez.compile(
        """
        static double square(double x) { return x * x; }
        static double cube(double x) { return x * x * x; }
        double (*table[])(double) = {square, cube};
        void swap(void) { double (*first)(double) = table[0]; table[0] = table[1]; table[1] = first; }
        double f(double x) { return table[0](x); }
        """,
        lang="c",
    )
    assert (m.f(2), ez.grad(m.f)(2)) == (4, 4)
    m.swap()
    assert (m.f(2), ez.grad(m.f)(2), ez.jvp(m.f, (2,), (1,))) == (8, 12, (8, 12))


def test_an_untyped_pointer_takes_the_floats_that_its_code_loads():
    f = ez.compile("define float @f(ptr %x) {\n %y = load float, ptr %x\n ret float %y\n}", lang="llvm").f
    assert [f(given) for given in ([3], np.array([3.0]), np.array([3], np.float32))] == [3, 3, 3]


def test_a_list_of_integers_can_be_given_a_float():
    def halve(x):
        x[0] = x[1] / 2

    given = [1, 3]
    ez.jit(halve)(given)
    assert given == [1.5, 3]
