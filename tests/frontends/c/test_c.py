"""C as people write it: calling conventions, failures, errors and untidy text."""

import ctypes
import importlib.util

import numpy as np
import pytest

import enzbench as ez
from enzbench.diagnostics import Source
from enzbench.frontends.c import compile_c, driver
from enzbench.ir.options import Options
from tests.frontends.programs import differences

STRUCTS = """
#include <complex.h>
#include <stdbool.h>
typedef struct { double a, b; } Two;
typedef struct { float x, y, z; } Point;
typedef struct { float x; int k; } Mixed;
typedef struct { int k; double v[2]; Two inner; } Big;
typedef struct {} Empty;
typedef union { long bits; double value; } Either;
double split(Two p) { return p.a * p.b * p.b; }
Point packed(Point p) { return (Point){p.x * p.y, p.y, p.z * p.x}; }
Mixed mixed(Mixed m) { return (Mixed){m.x * m.x * m.k, m.k + 1}; }
Big large(Big b, double s) { b.v[0] *= s * b.inner.b; b.k++; return b; }
double empty(Empty e, double x, bool twice, unsigned char c) { return (twice ? 2 : 1) * c * x; }
double crowded(Two a, Two b, Two c, double x, Two d) { return a.a * b.b * c.a * x * d.b * d.b; }
double either(Either e) { return e.value * e.value; }
float complex turn(float complex z) { return z * z; }
double wave(const double *x) {
    double complex z = CMPLX(x[0], x[1]);
    return cabs(cexp(z) / csqrt(z)) + creal(cpow(z, z) * csin(z)) + carg(clog(z));
}
double rows(int n, double m[n][2]) { return m[0][1] * m[n - 1][0]; }
double pointed(const Two *p) { return p[0].a * p[1].b; }
"""


@pytest.fixture(scope="module")
def structs():
    return ez.compile(STRUCTS, lang="c")


@pytest.mark.parametrize("opt", [0, 2])
def test_structs_by_value(structs, opt):
    assert ez.value_and_grad(structs.split, opt=opt)((2, 3)) == (18, (9, 12))
    assert ez.jvp(structs.packed, [(1, 2, 3)], [(1, 10, 100)], opt=opt) == ((2, 2, 3), (12, 10, 103))
    value, tangent = ez.jvp(structs.mixed, [(1.5, 4)], [(1, None)], opt=opt)
    assert (value, tangent[0]) == ((9, 5), 12)
    value, pullback = ez.vjp(structs.large, (1, (2, 3), (4, 5)), 10.0, opt=opt)
    assert value == (2, (100, 3), (4, 5))
    assert pullback((None, (1, 0), (7, 0))) == ((None, (50, 0), (7, 20)), 10)
    assert ez.grad(structs.empty, 1, opt=opt)((), 1.0, True, 200) == 400
    assert ez.grad(structs.crowded, 4, opt=opt)((1, 0), (0, 2), (3, 0), 4.0, (0, 5)) == (0, 240)
    assert ez.grad(structs.either, opt=opt)((3,)) == (6,)


def test_complex_numbers(structs):
    def wave(x):
        z = complex(*x)
        return abs(np.exp(z) / np.sqrt(z)) + (z**z * np.sin(z)).real + np.angle(np.log(z))

    assert structs.turn(1 + 2j) == -3 + 4j
    for x in np.array([[0.5, 0.8], [-0.5, -0.8]]):
        assert structs.wave(x) == pytest.approx(wave(x))
        assert ez.grad(structs.wave)(x) == pytest.approx(differences(wave, x))


def test_pointers_to_rows_and_structs(structs):
    class Two(ctypes.Structure):
        _fields_ = (("a", ctypes.c_double), ("b", ctypes.c_double))

    assert ez.grad(structs.rows, 1)(2, np.array([[1.0, 2], [3, 4]])).tolist() == [[0, 3], [2, 0]]
    assert structs.pointed((Two * 2)((2, 0), (0, 5))) == 10


def test_the_map_says_how_each_argument_is_passed():
    definitions = compile_c(Source("structs.c", STRUCTS, "c")).definitions
    signatures = {
        name: definitions[name].lower((), Options()).signature for name in ("split", "large", "empty", "rows")
    }
    assert signatures["split"].arguments[0].declared == "Two"
    assert signatures["rows"].arguments[1].declared == "double (*)[2]"
    assert "sret" in signatures["large"].result.passing
    assert (
        "copy" in signatures["large"].arguments[0].passing
        or "byval" in signatures["large"].arguments[0].passing
    )
    assert "not passed" in signatures["empty"].arguments[0].passing


@pytest.mark.parametrize(
    ("last", "default"),
    [
        ("", "b"),
        ("double c(double x) { return __enzyme_autodiff(a, x); }", "a"),
        ("double c(double x) { return __enzyme_autodiff(a, x); } int main(void) { return c(1); }", "a"),
        ("int main(void) { return 0; }", "b"),
    ],
)
def test_every_function_is_found_in_order(last, default):
    text = (
        "double __enzyme_autodiff(void *, ...);\nstatic double a(double x) { return x; }\n"
        "inline double b(double x) { return x; }\n"
    )
    unit = compile_c(Source("cell", text + last, "c"))
    assert list(unit.definitions)[:2] == ["a", "b"]
    assert (unit.default, unit.has_main) == (default, "main" in last)


def test_main_takes_no_arguments_from_python(capsys):
    source = (
        '#include <stdio.h>\nint main(int argc, char **argv) { printf("%d %s\\n", argc, argv[0]); return 3; }'
    )
    assert ez.compile(source, lang="c").main() == 3
    assert capsys.readouterr().out == "1 main\n"


FAILING = """#include <assert.h>
#include <stdlib.h>
_Noreturn void give_up(void);
double f(double x) {
    assert(x != 1);
    assert(x != 2);
    if (x == 3) abort();
    if (x == 4) exit(7);
    if (x == 5) give_up();
    return x * x;
}"""


@pytest.mark.parametrize("opt", [0, 2])
def test_calls_that_never_return_raise(opt):
    slope = ez.grad(ez.compile(FAILING, lang="c", opt=opt).f)
    errors = [
        (AssertionError, "x != 1"),
        (AssertionError, "x != 2"),
        (ez.NativeFault, "abort"),
        (ez.NativeFault, r"exit\(7\)"),
        (ez.NativeFault, "`give_up`"),
    ]
    for x, (error, words) in enumerate(errors, 1):
        with pytest.raises(error, match=f"line {x + 4}: .*{words}"):
            slope(float(x))
    assert slope(6.0) == 12


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("double f(double x) {\n    return y;\n}", "undeclared identifier 'y'"),
        ("double f(double x) {\n    return sin(x);\n}", "include its header"),
        ("\n#include <nowhere.h>", "file not found"),
        ("double f(double x) {\n    if (x > 0) return x; }", "does not return a value"),
        ("\nlong double f(long double x) { return x; }", "`long double`"),
        ("\ndouble f(int n, ...) { return n; }", "variadic"),
        ('double f(double x) {\n    __asm__("nop"); return x;\n}', "assembly"),
    ],
)
def test_errors_name_the_line(text, complaint):
    with pytest.raises(ez.CompileError, match=complaint) as error:
        ez.compile(text, lang="c").f(1)
    assert error.value.at.line == 2


def test_an_error_in_a_header_quotes_both_lines(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model.h").write_text('#include "forces.h"\n')
    (tmp_path / "forces.h").write_bytes(
        b"\xef\xbb\xbf// Drag.\r\ndouble drag(double v) { return v * speed; }\r\n"
    )
    with pytest.raises(ez.CompileError, match=r"(?s)forces.h, line 2: .*v \* speed; }\n.*#include") as error:
        ez.compile('int n;\n\n#include "model.h"', "c")
    assert error.value.at.line == 3


def test_an_error_counts_lines_from_the_magic_and_columns_in_characters():
    with pytest.raises(ez.CompileError) as error:
        compile_c(Source("Cell In[1]", "double f(double é) { return é + y; }", "c", first_line=2))
    assert (error.value.at.line, error.value.at.column) == (2, 33)


def test_a_function_named_like_one_of_libm_is_the_users():
    module = ez.compile(
        '#line 9 "other.c"\ndouble exp(double x) { return 1 + x; }\n'
        "double f(double x) { return exp(x) * x; }",
        lang="c",
    )
    assert ez.value_and_grad(module.f)(2.0) == (6, 5)


def test_untidy_text():
    text = (
        "\ufeff// Énergie\r\n#define TWICE(x) \\\r\n\t(2 * (x))\r\n\r\ndouble énergie(double θ) {\r\n"
        "\treturn TWICE(θ) * θ;\r\n}"
    )
    assert ez.grad(ez.compile(text, lang="c").énergie)(3.0) == 12


def test_limits(monkeypatch):
    with pytest.raises(ez.CompileError, match="the limit is 2,000,000"):
        ez.compile(" " * 2_000_001, lang="c")
    monkeypatch.setattr(driver, "TIME_LIMIT", 0.2)
    doubling = "".join(f"#define M{n + 1} M{n} M{n}\n" for n in range(40))
    with pytest.raises(ez.CompileError, match="clang was stopped"):
        ez.compile(f"#define M0\n{doubling}M40", lang="c")


def test_without_clang_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(ez.CompileError, match=r"pip install .ziglang"):
        ez.compile("double never_compiled_before(double x) { return x; }", lang="c")
