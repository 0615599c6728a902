"""Each registration, attribute and form of rule. The rules are wrong on purpose, to show that they ran."""

import pytest

import enzbench as ez
from tests.frontends.programs import PRELUDE, outputs

ENTRY_POINTS = "double __enzyme_autodiff(void *, ...), __enzyme_fwddiff(void *, ...);\n"
SQUARE = "double f(double x) { return x * x; }\n"
REGISTER = "void *__enzyme_register_gradient_f[] = {f, aug, rev};\n"
REVERSE = "out[0] = __enzyme_autodiff(g, 3.0);"
FORWARD = "out[0] = __enzyme_fwddiff(g, 3.0, 2.0);"
CALLER = "double g(double x) { return f(x) * x; }\n"
SCALE = """
double f(double x, double *w, int i) { return x * w[i]; }
double g(double x) { double w[] = {0, x * x}; return f(x, w, 1); }
"""

CASES = {
    "gradient without a tape": (
        SQUARE
        + CALLER
        + "double aug(double x) { return f(x); } double rev(double x, double d) { return 10 * d; }"
        + REGISTER,
        REVERSE,
        [39],
    ),
    "gradient with a tape of its own": (
        SQUARE
        + CALLER
        + """typedef struct { double *tape; double value; } Aug;
        Aug aug(double x) { double *t = malloc(8); *t = 100; return (Aug){t, x * x}; }
        double rev(double x, double d, double *t) { d *= *t; free(t); return d; }"""
        + REGISTER,
        REVERSE,
        [309],
    ),
    "a tape by value, in a loop": (
        SQUARE
        + """double g(double x) { double s = 0; for (int i = 1; i < 3; i++) s += f(i * x); return s; }
        Three aug(double x) { return (Three){100 * x, x * x, 0}; }
        double rev(double x, double d, double tape) { return d * tape; }"""
        + REGISTER,
        REVERSE,
        [1500],
    ),
    "an augmented function that returns only a tape": (
        SQUARE
        + CALLER
        + "void *aug(double x) { return 0; } double rev(double x, double d, void *t) { return d; }"
        + REGISTER,
        REVERSE,
        [12],
    ),
    "pointers and integers are doubled": (
        SCALE
        + """double aug(double x, double *w, double *dw, int i, int di) { return x * w[i]; }
        double rev(double x, double *w, double *dw, int i, int di, double d) { dw[di] += 10 * d;
            return 100 * d; }"""
        + REGISTER,
        REVERSE,
        [160],
    ),
    "integers need not be doubled": (
        SCALE
        + """double aug(double x, double *w, double *dw, int i) { return x * w[i]; }
        double rev(double x, double *w, double *dw, int i, double d) { dw[i] += 10 * d; return 100 * d; }"""
        + REGISTER,
        REVERSE,
        [160],
    ),
    "a function that writes its result": (
        """void f(const double *x, double *y) { *y = *x * *x; }
        double g(double x) { double y; f(&x, &y); return y * x; }
        void *aug(const double *x, double *dx, double *y, double *dy) { *y = 7; return 0; }
        void rev(const double *x, double *dx, double *y, double *dy, void *tape) { *dx += 10 * *dy;
            *dy = 0; }"""
        + REGISTER,
        REVERSE,
        [37],
    ),
    "byref": (
        SQUARE
        + CALLER
        + """double aug(double *x, double *dx) { return *x * *x; }
        void rev(double *x, double *dx, double d) { *dx += 10 * *x * d; }
        void *__enzyme_register_gradient_f[] = {f, aug, rev, "byref_0"};""",
        REVERSE,
        [99],
    ),
    "a struct by value": (
        """double f(Three p) { return p.a * p.b * p.c; }
           double g(double x) { return f((Three){x, 2 * x, 1}); }
        double aug(Three p) { return f(p); } Three rev(Three p, double d) {
            return (Three){d, 10 * p.b * d, 1000}; }"""
        + REGISTER,
        REVERSE + "out[1] = g(3);",
        [121, 18],
    ),
    "a rule for libm": (
        """double g(double x) { return sqrt(x) + x; } double aug(double x) { return sqrt(x); }
        double rev(double x, double d) { return 10 * d; }
        void *__enzyme_register_gradient_sqrt[] = {sqrt, aug, rev};""",
        REVERSE,
        [11],
    ),
    "a rule for a bare declaration": (
        "double f(double);"
        + CALLER
        + "double aug(double x) { return 5; } double rev(double x, double d) { return 10 * d; }"
        + REGISTER,
        REVERSE,
        [35],
    ),
    "derivative": (
        SCALE
        + """Two fwd(double x, double dx, double *w, double *dw, int i, int di) {
            return (Two){x * w[i], 100 * dx + 10 * dw[i]};
        }
        void *__enzyme_register_derivative_f[] = {f, fwd};""",
        FORWARD,
        [320],
    ),
    "a derivative that returns only the tangent": (
        SQUARE
        + CALLER
        + (
            "double fwd(double x, double dx) { return 10 * dx; } "
            "void *__enzyme_register_derivative_f[] = {f, fwd};"
        ),
        FORWARD,
        [78],
    ),
    "splitderivative": (
        SQUARE
        + CALLER
        + """typedef struct { long tape; double value; } Aug;
        Aug aug(double x) { return (Aug){10, x * x}; }
        Two fwd(double x, double dx, long tape) { return (Two){x * x, tape * dx}; }
        void *__enzyme_register_splitderivative_f[] = {f, aug, fwd};
        void *__enzyme_augmentfwd(void *, ...); double __enzyme_fwdsplit(void *, ...);""",
        "out[0] = __enzyme_fwdsplit(g, 3.0, 2.0, __enzyme_augmentfwd(g, 3.0));",
        [78],
    ),
    "inactivefn": (SQUARE + CALLER + "void *__enzyme_inactivefn_f = f;", REVERSE, [9]),
    "the inactive attribute": ("__attribute__((enzyme_inactive)) " + SQUARE + CALLER, REVERSE, [9]),
    "inactive_global": (
        "double kept; void *__enzyme_inactive_global = &kept;"
        "__attribute__((noinline)) void keep(double x) { kept = x; } "
        "double g(double x) { keep(x); return kept * x; }",
        REVERSE,
        [3],
    ),
    "an inactive attribute on a global": (
        "double kept __attribute__((enzyme_inactive)); double g(double x) { kept = x; return kept * x; }",
        REVERSE,
        [3],
    ),
    "the shadow attribute": (
        "double dw, w __attribute__((enzyme_shadow(dw))) = 2; double g(double x) { return w * w * x; }",
        REVERSE + "out[1] = dw;",
        [4, 12],
    ),
    "nofree": (
        "__attribute__((enzyme_nofree, enzyme_shouldrecompute)) "
        + SQUARE
        + CALLER
        + "void *__enzyme_nofree = f;",
        REVERSE,
        [27],
    ),
    "function_like": (
        SQUARE + CALLER + 'void *__enzyme_function_like[] = {f, "log1p"};',
        REVERSE + "out[1] = __enzyme_fwddiff(g, 3.0, 2.0);",
        [9.75, 19.5],
    ),
    "the function_like attribute": (
        '__attribute__((enzyme_function_like("log"))) ' + SQUARE + CALLER,
        REVERSE,
        [10],
    ),
    "allocation_like": (
        """void *take(int pool, int bytes); void give_back(int pool, void *block);
        void *__enzyme_allocation_like[] = {take, (void *)1, "0,-1", give_back};
        double g(double x) { double *p = take(0, 8); *p = x * x; x *= *p; give_back(0, p); return x; }""",
        REVERSE,
        [27],
    ),
}


@pytest.mark.parametrize("opt", [0, 2])
@pytest.mark.parametrize("case", CASES)
def test_registration(case, opt):
    definitions, body, expected = CASES[case]
    source = f"{PRELUDE}{ENTRY_POINTS}{definitions}\nvoid run(double *out) {{ {body} }}"
    assert outputs(source, len(expected), opt=opt) == pytest.approx(expected)


def test_a_rule_serves_python_too():
    g = ez.compile(PRELUDE + CASES["gradient without a tape"][0], lang="c").g
    assert ez.value_and_grad(g)(3.0) == (27, 39)


@pytest.mark.parametrize(
    ("rules", "complaint"),
    [
        ("double aug(double x) { return x; }\ndouble rev(double x) { return x; }", "`rev` has 1 parameters"),
        (
            "double aug(double x) { return x; }\nvoid rev(double x, double d) {}",
            "`rev` must return the adjoints",
        ),
        (
            "double aug(double x) { return x; }\ndouble rev(double x, float d) { return d; }",
            "takes `float d`",
        ),
    ],
)
def test_a_rule_of_the_wrong_form_is_refused_at_its_line(rules, complaint):
    with pytest.raises(ez.SignatureError, match=complaint) as error:
        ez.compile(SQUARE + rules + REGISTER, lang="c")
    assert error.value.at.line == 3


def test_a_registration_of_the_wrong_form_is_refused():
    with pytest.raises(ez.CompileError, match=r"(?s)line 2.*\{f, augmented, reverse\}"):
        ez.compile(SQUARE + "void *__enzyme_register_gradient_f[] = {f, f};", lang="c")


IR = """
@w = global double 2.0{on_global}
@dw = global double 0.0
define double @f(double %x) {on_function} {{
  %w = load double, ptr @w
  %y = fmul double %x, %w
  %z = fmul double %y, %x
  ret double %z
}}
define double @rev(double %x, double %d) {{
  %r = fmul double %d, 10.0
  ret double %r
}}
define {{ double, double }} @fwd(double %x, double %dx) {{
  ret {{ double, double }} {{ double 18.0, double 100.0 }}
}}
define double @g(double %x, double %k) {{
  %y = call double @f(double %x) {on_call}
  %z = fmul double %y, %x
  ret double %z
}}
define void @run(ptr %out) {{
  %d = call double (...) @__enzyme_{mode}(ptr @g, {operands}, metadata !"enzyme_const", double 0.0)
  %dw = load double, ptr @dw
  %sum = fadd double %d, %dw
  store double %sum, ptr %out
  ret void
}}
declare double @__enzyme_{mode}(...)
!0 = !{{ptr @f}}
!1 = !{{ptr @rev}}
!2 = !{{ptr @fwd}}
!3 = !{{ptr @dw}}
"""


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, 54),
        ({"on_function": "!enzyme_augment !0 !enzyme_gradient !1"}, 48),
        (
            {"on_function": "!enzyme_derivative !2", "mode": "fwddiff", "operands": "double 3.0, double 1.0"},
            318,
        ),
        ({"on_function": '"enzyme_inactive"'}, 18),
        ({"on_call": '"enzyme_inactive"'}, 18),
        ({"on_function": '"enzyme_math"="log"'}, 19),
        ({"on_global": ", !enzyme_shadow !3"}, 54 + 27),
    ],
)
def test_the_forms_for_llvm_ir(changes, expected):
    plain = {"on_global": "", "on_function": "", "on_call": "", "mode": "autodiff", "operands": "double 3.0"}
    assert outputs(IR.format(**plain | changes), 1, lang="llvm") == pytest.approx([expected])
