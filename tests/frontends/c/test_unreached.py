"""Code that nothing reaches blocks nothing."""

import numpy as np
import pytest

import enzbench as ez

# What a routine may do on bad input, and what the error says of it.
OBSTACLES = {
    '__asm__ volatile("int3");': "inline assembly",
    'report("negative");': "`report` is used but never defined",
    "x = fallback(x);": "`fallback` is used",
    "error_count++;": "`error_count` is used",
    "handlers[which & 1](x);": "`on_error` is used",
    "raise(SIGTRAP);": "could end the kernel",
    'complain("{%g}", x);': "va_start",
    "x = (_Float16)x + (_Float16)which;": "`half`",
    "x = __builtin_readcyclecounter();": "readcyclecounter",
}
CASES = "\n".join(f"if (which == {2 * k + 1}) {{ {code} }}" for k, code in enumerate(OBSTACLES))
SOURCE = f"""#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
void report(const char *), on_error(double); double fallback(double); extern int error_count;
static void ignore(double x) {{}} void (*const handlers[])(double) = {{ignore, on_error}};
static void complain(const char *f, ...) {{ va_list a; va_start(a, f); vprintf(f, a); va_end(a); }}
double cube(double x, int which) {{
{CASES}
    return x * x * x;
}}
"""


@pytest.mark.filterwarnings("ignore::enzbench.EnzymeWarning")
@pytest.mark.parametrize("opt", [0, 2])
def test_an_obstacle_on_another_path_warns_and_raises_when_reached(opt):
    cube = ez.compile(SOURCE, "c", opt=opt).cube
    with pytest.warns(ez.EnzymeWarning) as warned:
        assert cube(2.0, 0) == 8
    gradient = ez.grad(cube)
    assert (gradient(2.0, 0), ez.hessian(cube)(2.0, 0)) == (12, 12)
    for k, complaint in enumerate(OBSTACLES.values()):
        assert any(complaint in str(warning.message) for warning in warned)
        for function in (cube, gradient):
            with pytest.raises(ez.CompileError, match=complaint) as error:
                function(2.0, 2 * k + 1)
            assert error.value.at.line == (6 if complaint == "va_start" else 8 + k)


@pytest.mark.parametrize("obstacle", ["hidden()", "nowhere()", "__enzyme_autodiff((void *)hidden, 1.0)"])
@pytest.mark.filterwarnings("ignore::enzbench.EnzymeWarning")
def test_what_every_call_reaches_is_refused_before_anything_runs(obstacle):
    source = f"""void nowhere(void), __enzyme_autodiff(void *, ...);
    __attribute__((noinline)) void hidden(void) {{ __asm__ volatile("int3"); }}
    void f(volatile double *x) {{ *x = 1; for (int i = 0; i < 3; i++) {obstacle}; }}"""
    x = np.zeros(1)
    with pytest.raises((ez.CompileError, ez.SignatureError)):
        ez.compile(source, "c").f(x)
    assert x[0] == 0


def test_a_bad_marker_spoils_only_the_calls_that_reach_it():
    source = """double __enzyme_autodiff(void *, ...), __enzyme_unheard_of(double);
    double area(double w, double h) { return w * h * h; }
    double draft(double w) { return w > 0 ? w : __enzyme_autodiff((void *)area, w); }
    double other(double w) { return __enzyme_unheard_of(w); }"""
    with pytest.warns(ez.EnzymeWarning) as warned:
        cell = ez.compile(source, "c")
    assert sorted(str(warning.message).partition(":")[0][-1] for warning in warned) == ["3", "4"]
    assert (cell.area(2, 3), ez.grad(cell.area, 1)(2, 3), cell.draft(5)) == (18, 12, 5)
    with pytest.raises(ez.SignatureError, match="line 3"):
        cell.draft(-1)
    with pytest.raises(ez.CompileError, match=r"line 4.*not supported"):
        cell.other(1)


def test_assembly_without_instructions_does_nothing():
    source = r"""double f(double x, double y) {
        __asm__("# a comment"); __asm__ volatile("" ::: "memory");
        double a = x * x, b = y;
        __asm__("" : "+g"(a)); __asm__("" : "+r"(a), "+r"(b)); __asm__("" : "+r,m"(b));
        return a * b;
    }"""
    assert ez.value_and_grad(ez.compile(source, "c").f, (0, 1))(3.0, 2.0) == (18, (12, 9))


def test_a_multiply_add_in_assembly_is_one():
    text = """define <2 x double> @f(<2 x double> %a, <2 x double> %b, <2 x double> %c) {
      %r = call <2 x double> asm "vfmadd231pd $1, $2, $0", "=x,x,x,0,~{flags}"(
          <2 x double> %a, <2 x double> %b, <2 x double> %c)
      ret <2 x double> %r
    }"""
    assert ez.compile(text, "llvm").f((2, 3), (5, 7), (100, 200)) == (110, 221)
