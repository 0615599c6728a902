"""Each of Enzyme's entry points and markers, run, against derivatives worked out by hand."""

from math import cos, exp, sin

import numpy as np
import pytest

import enzbench as ez
from tests.frontends.programs import PRELUDE, outputs

FUNCTIONS = """
double cube(double x) { return x * x * x; }
double mix(double x, double y) { return x * x * y; }
double dot(double *v, int n, double k) { double s = 0; for (int i = 0; i < n;
    i++) s += k * v[i] * v[i]; return s; }
void squares(double *x, double *y, int n) { for (int i = 0; i < n; i++) y[i] = x[i] * x[i]; }
"""

# The declarations and the body of `run(double *out)`, and what it leaves there.
CASES = {
    "autodiff": ("double __enzyme_autodiff(void *, double);", "out[0] = __enzyme_autodiff(cube, 2);", [12]),
    "two adjoints": (
        "Two __enzyme_autodiff(void *, ...);",
        "*(Two *)out = __enzyme_autodiff(mix, 2.0, 5.0);",
        [20, 4],
    ),
    "suffixed names, const and out": (
        "double __enzyme_autodiff_x(void *, ...), __enzyme_autodiff_y(void *, ...);",
        """out[0] = __enzyme_autodiff_x(mix, enzyme_out, 2.0, enzyme_const, 5.0);
           out[1] = __enzyme_autodiff_y(mix, enzyme_const, 2.0, 5.0);""",
        [20, 4],
    ),
    "dup accumulates": (
        "double __enzyme_autodiff(void *, ...);",
        """double v[] = {1, 2}; out[0] = out[1] = 100;
           out[2] = __enzyme_autodiff(dot, enzyme_dup, v, out, 2, 3.0);""",
        [106, 112, 5],
    ),
    "dupnoneed uses up the seed": (
        "void __enzyme_autodiff(void *, ...);",
        """double x[] = {1, 2}, y[2]; out[2] = 1; out[3] = 10;
           __enzyme_autodiff(squares, x, out, enzyme_dupnoneed, y, out + 2, 2);""",
        [2, 40, 0, 0],
    ),
    "dupnoneed needs no primal": (
        "void __enzyme_autodiff(void *, ...);",
        """double x[] = {1, 2}, dy[] = {1, 10};
           __enzyme_autodiff(squares, x, out, enzyme_dupnoneed, (double *)0, dy, 2);""",
        [2, 40],
    ),
    "fwddiff": (
        "double __enzyme_fwddiff(void *, ...);",
        """out[0] = __enzyme_fwddiff(mix, 2.0, 1.0, 5.0, 10.0);
           out[1] = __enzyme_fwddiff(mix, enzyme_const, 2.0, enzyme_dup, 5.0, 1.0);""",
        [60, 4],
    ),
    "forward width": (
        "Two __enzyme_fwddiff(void *, ...);",
        """double v[] = {1, 2}, e0[] = {1, 0}, e1[] = {0, 1};
           *(Two *)out = __enzyme_fwddiff(dot, enzyme_width, 2, v, e0, e1, 2, enzyme_const, 3.0);""",
        [6, 12],
    ),
    "reverse width": (
        "Four __enzyme_autodiff(void *, ...); void __enzyme_autodiff2(void *, ...);",
        """*(Four *)out = __enzyme_autodiff(mix, enzyme_width, 2, 2.0, 5.0);
           double x = 3, y, dy0 = 1, dy1 = 10;
           __enzyme_autodiff2(squares, &x, out + 4, out + 5, &y, &dy0, &dy1, enzyme_width, 2, 1);""",
        [20, 20, 4, 4, 6, 60],
    ),
    "dupv and dupnoneedv": (
        "void __enzyme_fwddiff(void *, ...);",
        """double x[] = {1, 2}, dx[] = {1, 0, 0, 10}, y[2]; volatile int stride = 2 * sizeof(double);
           __enzyme_fwddiff(squares, enzyme_width, 2, enzyme_dupv, stride, x, dx,
                            enzyme_dupnoneedv, sizeof x, y, out, 2);""",
        [2, 0, 0, 40],
    ),
    "interleave": (
        "void __enzyme_autodiff(void *, ...);",
        """double x[] = {1, 2}, y[2], dy[] = {1, 10};
           __enzyme_autodiff(squares, enzyme_dup, x, y, enzyme_const, 2, enzyme_interleave, out, dy);""",
        [2, 40],
    ),
    "primal_return": (
        "Three __enzyme_autodiff(void *, ...), __enzyme_fwddiff(void *, ...);",
        """*(Three *)out = __enzyme_autodiff(mix, enzyme_primal_return, 2.0, 3.0);
           *(Three *)(out + 3) = __enzyme_fwddiff(cube, enzyme_width, 2, enzyme_primal_return, 2.0,
               1.0, 2.0);""",
        [12, 12, 4, 8, 12, 24],
    ),
    "const_return and active_return": (
        "void __enzyme_autodiff(void *, ...); double both(double *x) { *x *= *x; return 100 * *x; }",
        """double x = 3, y = 3; out[0] = out[1] = 1;
           __enzyme_autodiff(both, enzyme_const_return, &x, out);
           __enzyme_autodiff(both, enzyme_active_return, &y, out + 1);""",
        [6, 606],
    ),
    "dup_return": (
        "double *__enzyme_fwddiff(void *, ...); double *second(double *x) { x[1] *= x[0]; return x + 1; }",
        """double x[] = {2, 3}, dx[] = {1, 10};
           out[0] = *__enzyme_fwddiff(second, enzyme_dup_return, x, dx);""",
        [23],
    ),
    "augmentfwd and reverse": (
        """typedef struct { void *tape; double value; } Aug;
           Aug __enzyme_augmentfwd(void *, ...); double __enzyme_reverse(void *, ...);""",
        """double v[] = {1, 2};
           Aug a = __enzyme_augmentfwd(dot, v, out, 2, 3.0);
           v[0] = v[1] = 99;
           out[2] = __enzyme_reverse(dot, v, out, 2, 3.0, 10.0, a.tape);
           out[3] = a.value;""",
        [60, 120, 50, 15],
    ),
    "noret, nofree and not_overwritten": (
        "void *__enzyme_augmentfwd(void *, ...); void __enzyme_reverse(void *, ...);",
        """double v[] = {1, 2};
           void *tape = __enzyme_augmentfwd(dot, enzyme_noret, enzyme_nofree, enzyme_not_overwritten, v, out,
                                            2, enzyme_const, 3.0);
           for (int i = 1; i < 3; i++)
               __enzyme_reverse(dot, enzyme_nofree, enzyme_not_overwritten, enzyme_dup, v, out,
                                2, enzyme_const, 3.0, (double)i, tape);""",
        [18, 36],
    ),
    "augmentsize, allocated and tape": (
        """int __enzyme_augmentsize(void *, ...);
           double __enzyme_augmentfwd(void *, ...), __enzyme_reverse(void *, ...);""",
        """int size = __enzyme_augmentsize(cube, enzyme_out);
           void *room = malloc(size);
           out[0] = __enzyme_augmentfwd(cube, enzyme_allocated, size, enzyme_tape, room, 2.0);
           out[1] = __enzyme_reverse(cube, enzyme_allocated, size, enzyme_tape, room, 2.0, 0.5);
           out[2] = size;
           free(room);""",
        [8, 6, 8],
    ),
    "the shadow of a returned pointer": (
        """typedef struct { void *tape; double *value, *shadow; } Aug;
           Aug __enzyme_augmentfwd(void *, ...); double __enzyme_reverse(void *, ...);
           double *boxed(double x) { double *box = malloc(8); *box = x * x; return box; }""",
        """Aug a = __enzyme_augmentfwd(boxed, 3.0);
           *a.shadow = 10;
           out[0] = *a.value;
           out[1] = __enzyme_reverse(boxed, 3.0, a.tape);""",
        [9, 60],
    ),
    "byref": (
        """void *__enzyme_augmentfwd(void *, ...); double __enzyme_reverse(void *, ...);
           Two powers(double x) { return (Two){x * x, x * x * x}; }""",
        """Two seed = {1, 10};
           void *tape = __enzyme_augmentfwd(powers, enzyme_noret, 2.0);
           out[0] = __enzyme_reverse(powers, 2.0, enzyme_byref, sizeof seed, &seed, tape);""",
        [124],
    ),
    "fwdsplit uses the taped values": (
        """void *__enzyme_augmentfwd(void *, ...); double __enzyme_fwdsplit(void *, ...);
           double grow(double *x, int n, double k) {
               for (int i = 0; i < n; i++) x[i] *= k * x[i];
               return x[0] * x[1];
           }""",
        """double x[] = {1, 2}; out[0] = 1;
           void *tape = __enzyme_augmentfwd(grow, enzyme_noret, x, out, 2, 3.0);
           out[3] = x[1]; x[0] = x[1] = 99;
           out[2] = __enzyme_fwdsplit(grow, x, out, 2, 3.0, 1.0, tape);
           out[4] = x[1];""",
        [7, 4, 96, 12, 99],
    ),
    "virtualreverse": (
        """double __enzyme_autodiff(void *, ...); void *__enzyme_virtualreverse(void *);
           double apply(double (*f)(double), double x) { return 2 * f(x); }""",
        "out[0] = __enzyme_autodiff(apply, enzyme_dup, cube, __enzyme_virtualreverse(cube), 2.0);",
        [24],
    ),
    "call_inactive": (
        """double __enzyme_autodiff(void *, ...), __enzyme_call_inactive(void *, ...);
           double f(double x) { return x * __enzyme_call_inactive(cube, x) + cube(x); }""",
        "out[0] = __enzyme_autodiff(f, 2.0);",
        [20],
    ),
    "ignore_derivatives": (
        """double __enzyme_autodiff(void *, ...), __enzyme_ignore_derivatives(double);
           double f(double x) { return x * __enzyme_ignore_derivatives(x); }""",
        "out[0] = __enzyme_autodiff(f, 3.0);",
        [3],
    ),
    "iter": (
        """double __enzyme_autodiff(void *, ...); unsigned long __enzyme_iter(unsigned long, unsigned long);
           double series(double x) {
               double sum = 1, term = 1;
               for (unsigned long i = 1; i <= __enzyme_iter(2, 1); i++) sum += term *= x / i;
               return sum;
           }
           double once(double x) { return __enzyme_autodiff(series, x); }""",
        "out[0] = series(2); out[1] = once(2); out[2] = __enzyme_autodiff(once, 2.0);",
        [5, 5, 5],
    ),
    "type hints": (
        """void __enzyme_autodiff(void *, ...), __enzyme_double(void *, int), __enzyme_float(void *, int),
                __enzyme_integer(void *, int), __enzyme_pointer(void *, int);
           double f(void *x) {
               float y = 2; int n = 3;
               __enzyme_double(x, 8); __enzyme_float(&y, 4); __enzyme_integer(&n, 4); __enzyme_pointer(&x, 8);
               return *(double *)x * y * n;
           }""",
        "double x = 1; __enzyme_autodiff(f, &x, out);",
        [6],
    ),
    "runtime_activity": (
        """void __enzyme_autodiff(void *, ...);
           double pick(double *a, double *b, int first) { double *p = first ? a : b; return *p * *a; }""",
        """double a = 2, b = 5;
           for (int i = 0; i < 2; i++)
               __enzyme_autodiff(pick, enzyme_runtime_activity, &a, out + i, enzyme_const, &b, i);
           out[2] = b;""",
        [5, 4, 5],
    ),
    "strong_zero": (
        "double __enzyme_fwddiff(void *, ...); double f(double x, double y) { return log(x) + y; }",
        """out[0] = __enzyme_fwddiff(f, enzyme_strong_zero, out[2], out[2], 1.0, 1.0);
           out[1] = isnan(__enzyme_fwddiff(f, out[2], out[2], 1.0, 1.0)) != 0;""",
        [1, 1, 0],
    ),
    "batch": (
        "Three __enzyme_batch(void *, ...); void __enzyme_batch2(void *, ...);",
        """*(Three *)out = __enzyme_batch(mix, enzyme_width, 3, enzyme_vector, 1.0, 2.0, 3.0,
           enzyme_scalar, 2.0);
           double x[] = {4, 5};
           __enzyme_batch2(squares, enzyme_width, 2, x, x + 1, enzyme_buffer, 8, enzyme_vector,
               out + 3, enzyme_scalar, 1);""",
        [2, 8, 18, 16, 25],
    ),
    "promotions through varargs": (
        """float __enzyme_autodiff(void *, ...);
           float scaled(float x, size_t n, _Bool twice, char c) {
               return x * x * n * (twice ? 2 : 1) + c * x; }""",
        "out[0] = __enzyme_autodiff(scaled, 1.5f, 3, 4, -2);",
        [16],
    ),
    "two floats in one register": (
        """typedef struct { float a, b; } Floats; Floats __enzyme_autodiff(void *, ...);
           float f(float x, float y) { return x * x * y; } float g(Floats p) { return p.a * p.a * p.b; }""",
        """Floats d = __enzyme_autodiff(f, 2.f, 5.f), e = __enzyme_autodiff(g, (Floats){2, 3});
           out[0] = d.a, out[1] = d.b, out[2] = e.a, out[3] = e.b;""",
        [20, 4, 12, 4],
    ),
    "structs by value": (
        """double __enzyme_fwddiff(void *, ...); Three __enzyme_autodiff(void *, ...);
           void __enzyme_autodiff2(void *, ...);
           double f(Two p, Three q) { return p.a * q.a + p.b * q.b * q.c; }""",
        """Two p = {1, 2}; Three q = {3, 4, 5};
           *(Three *)out = __enzyme_autodiff(f, enzyme_const, p, q);
           out[3] = __enzyme_fwddiff(f, p, (Two){1, 10}, enzyme_const, q);
           __enzyme_autodiff2(f, enzyme_const, p, enzyme_dup, &q, out + 4);""",
        [1, 10, 8, 203, 1, 10, 8],
    ),
    "more structs than registers": (
        """double __enzyme_fwddiff(void *, ...);
           double f(Two p, Two q, Two r) { return p.a * q.b * r.a + r.b; }""",
        "Two p = {1, 2}, d = {1, 10}; out[0] = __enzyme_fwddiff(f, p, d, p, d, p, d);",
        [24],
    ),
    "a struct that holds a pointer": (
        """typedef struct { double *data; int n; } Span; void __enzyme_autodiff(void *, ...);
           double f(Span s) { return dot(s.data, s.n, 1); }""",
        "double v[] = {1, 2}; __enzyme_autodiff(f, (Span){v, 2}, (Span){out, 2});",
        [2, 4],
    ),
    "a target that returns through memory": (
        """Three __enzyme_fwddiff(void *, ...); double __enzyme_autodiff(void *, ...);
           Three powers(double x) { return (Three){x, x * x, x * x * x}; }""",
        """*(Three *)out = __enzyme_fwddiff(powers, 2.0, 1.0);
           Three seed = {1, 10, 100};
           out[3] = __enzyme_autodiff(powers, &seed, 2.0);
           out[4] = __enzyme_autodiff(powers, 2.0);""",
        [1, 4, 12, 1241, 17],
    ),
    "a pointer to integers, with or without a shadow": (
        "double __enzyme_autodiff(void *, ...); double f(double x, int *n) { return x * x * *n; }",
        (
            "int n = 3, dn = 0; out[0] = __enzyme_autodiff(f, 2.0, &n, &dn); "
            "out[1] = __enzyme_autodiff(f, 2.0, &n);"
        ),
        [12, 12],
    ),
    "a choice of functions": (
        """double __enzyme_autodiff(void *, ...); double twice(double x) { return 2 * x; }
           double (*table[])(double) = {cube, twice};""",
        """for (int i = 0; i < 2; i++) {
               out[i] = __enzyme_autodiff(i ? cube : twice, 2.0);
               out[2 + i] = __enzyme_autodiff(table[i], 2.0);
           }""",
        [2, 12, 12, 2],
    ),
    "markers and functions handed down": (
        """double __enzyme_autodiff(void *, ...);
           double by_y(void *f, int how, double x, double y) { return __enzyme_autodiff(f, how, x, y); }""",
        "int enzyme_const; void *f = mix; out[0] = by_y(f, enzyme_const, 2, 5);",
        [4],
    ),
    "a library function": (
        "double __enzyme_autodiff(void *, ...);",
        "out[0] = __enzyme_autodiff(sin, 1.0);",
        [cos(1)],
    ),
    "a fourth derivative": (
        """double __enzyme_autodiff(void *, double);
           double f(double x) { double s = 0; for (int i = 1; i <= 2; i++) s += sin(i * x);
               return s * exp(x); }
           double d1(double x) { return __enzyme_autodiff(f, x); }
           double d2(double x) { return __enzyme_autodiff(d1, x); }
           double d3(double x) { return __enzyme_autodiff(d2, x); }""",
        "out[0] = __enzyme_autodiff(d3, 0.5);",
        [exp(0.5) * (-4 * sin(0.5) - 7 * sin(1) - 24 * cos(1))],
    ),
    "forward over reverse on arrays": (
        """void __enzyme_autodiff(void *, ...), __enzyme_fwddiff(void *, ...);
           double f(double *x) { x[0] *= x[1]; return x[0] * x[0]; }
           void gradient(double *x, double *g) { __enzyme_autodiff(f, x, g); }""",
        "double x[] = {2, 3}, v[] = {1, 0}; __enzyme_fwddiff(gradient, x, v, out, out + 2);",
        [36, 24, 18, 24],
    ),
}


def program(declarations, body):
    return f"{PRELUDE}{FUNCTIONS}{declarations}\nvoid run(double *out) {{\n{body}\n}}"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("opt", [0, 2])
@pytest.mark.parametrize("case", CASES)
def test_entry_point(case, opt):
    declarations, body, expected = CASES[case]
    assert outputs(program(declarations, body), len(expected), opt=opt) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("operands", "complaint"),
    [
        ("dot, out, 2, 3.0", "the shadow of `v` must be `double \\*`, but the call gives an integer"),
        ("mix, 1.0", "`y` is missing"),
        ("cube, 1.0, 2.0", "more operands"),
        ("dot, enzyme_out, out, 2, 3.0", "`enzyme_out` is for floats, but `v` is `double \\*`"),
        ("dot, out, out, 2.5, 3.0", "`n` must be `int`, but the call gives a double"),
        ("cube, enzyme_width, (int)out[0], 1.0", "needs a constant"),
        ("cube, enzyme_dupe, 1.0", "did you mean `enzyme_dup`"),
        ("squares, enzyme_primal_return, out, out, out, out, 1", "returns nothing"),
        ("cube, enzyme_allocated, 4, 1.0", "needs 8 bytes"),
    ],
)
def test_a_mismatch_is_told_in_the_users_terms(operands, complaint):
    source = program(
        "void __enzyme_autodiff(void *, ...); int enzyme_dupe;", f"__enzyme_autodiff({operands});"
    )
    with pytest.warns(ez.EnzymeWarning, match=complaint):
        run = ez.compile(source, lang="c").run
    with pytest.raises(ez.SignatureError, match=complaint) as error:
        run(np.zeros(4))
    assert f"__enzyme_autodiff({operands});" in str(error.value)


@pytest.mark.parametrize(
    ("call", "warning", "value"),
    [
        ("__enzyme_autodiff(mix, 2.0, 5.0)", "no room for the derivative by `y`", 20),
        ("__enzyme_autodiff(mix, enzyme_dup, 2.0, 1.0, 5.0)", "`x` is passed by value", 4),
        ("__enzyme_autodiff(mix, enzyme_const, 2.0, enzyme_const, 5.0)", "nothing to return", 0),
    ],
)
def test_a_dropped_result_draws_a_warning(call, warning, value):
    with pytest.warns(ez.EnzymeWarning, match=warning):
        assert outputs(program("double __enzyme_autodiff(void *, ...);", f"*out = {call};"), 1) == [value]


def test_halves_that_do_not_match_are_refused():
    source = program(
        "void *__enzyme_augmentfwd(void *, ...); double __enzyme_reverse(void *, ...);",
        """void *tape = __enzyme_augmentfwd(mix, 2.0, enzyme_const, 5.0);
           *out = __enzyme_reverse(mix, enzyme_const, 2.0, 5.0, 1.0, tape);""",
    )
    with pytest.raises(ez.SignatureError, match="matching `__enzyme_augmentfwd`"):
        outputs(source, 1)


@pytest.mark.parametrize("call", ["autodiff(dot, out, shadow, 200, ", "fwddiff(dot, out, shadow, 200, "])
def test_a_shadow_that_is_too_short_raises(call):
    declarations = "double __enzyme_autodiff(void *, ...), __enzyme_fwddiff(void *, ...);"
    source = program(declarations, f"double shadow[2] = {{0}}; *out = __enzyme_{call}enzyme_const, 1.0);")
    with pytest.raises(IndexError, match="of length 2"):
        outputs(source.replace("*out = __enzyme_autodiff", "__enzyme_autodiff"), 200)


def test_a_function_cannot_differentiate_itself():
    source = (
        "double __enzyme_autodiff(void *, ...);\n"
        "double f(double x) { return x < 0 ? x : __enzyme_autodiff(f, x - 1); }"
    )
    with pytest.raises(ez.NoDerivativeError, match="line 2"):
        ez.compile(source, lang="c").f(1.0)


def test_python_differentiates_through_a_marker():
    source = f"{PRELUDE}{FUNCTIONS} double __enzyme_autodiff(void *, ...);\n"
    slope = ez.compile(
        source + "double slope(double x) { return __enzyme_autodiff(cube, x); }", lang="c"
    ).slope
    assert ez.grad(slope)(2.0) == pytest.approx(12)
    assert ez.grad(ez.grad(slope))(2.0) == pytest.approx(6)
