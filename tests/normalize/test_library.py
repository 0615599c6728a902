"""Library calls become operations that compute the same."""

import ctypes
import math

import pytest

from enzbench.ir import libm
from enzbench.ir.writer import write
from tests.normalize.native import Native, codes, normalised

POINTS = [0.0, -0.0, 0.3, -2.5, -3.0, 7.75, -1e3 - 0.25, math.inf]


@pytest.mark.parametrize(("suffix", "real"), [("", "double"), ("f", "float")])
def test_every_function_of_libm_is_a_math_operation(suffix, real):
    types, texts = {"f": real, "i": "i32", "l": "i64"}, []
    for name, signature in libm.SIGNATURES.items():
        letters, result = signature.split(":")
        params = ", ".join(f"{types[letter]} %x{k}" for k, letter in enumerate(letters))
        callee = f"{types[result]} @{name}{suffix}({params})"
        texts.append(f"declare {callee}\ndefine {types[result]} @f.{name}({params}) {{")
        texts.append(f"%r = call {callee}\nret {types[result]} %r\n}}")
    module = normalised("\n".join(texts), [f"f.{name}" for name in libm.SIGNATURES])
    assert [codes(module.functions[f"f.{name}"]) for name in libm.SIGNATURES] == [
        [name] for name in libm.SIGNATURES
    ]


@pytest.mark.parametrize(
    ("call", "stored"),
    [
        ("modf(double %x, ptr %p)", ctypes.c_double),
        ("frexp(double %x, ptr %p)", ctypes.c_int),
        ("lgamma_r(double %x, ptr %p)", ctypes.c_int),
        ("remquo(double %x, double -1.5, ptr %p)", ctypes.c_int),
    ],
)
def test_a_result_through_a_pointer_becomes_a_store(call, stored):
    declared = call.replace(" %x", "").replace(" %p", "").replace(" -1.5", "")
    text = f"""declare double @{declared}
        define double @f(double %x, ptr %p) {{\n%r = call double @{call}\nret double %r\n}}"""
    module = normalised(text)
    assert "call" not in codes(module.functions["f"])

    def outcomes(text):
        f, cell = Native(text).function("f", ctypes.c_double, ctypes.c_double, ctypes.c_void_p), stored()
        points = POINTS[:-1] if "remquo" in call else POINTS
        found = [(repr(f(x, ctypes.addressof(cell))), cell.value) for x in points]
        return [(value, math.fmod(out, 8) if "remquo" in call else out) for value, out in found]

    assert outcomes(write(module)) == outcomes(text)


@pytest.mark.parametrize(
    ("allocate", "release", "attrs"),
    [
        ("malloc(i64 %n)", "free(ptr %p)", {}),
        ("calloc(i64 %n, i64 8)", "free(ptr %p)", {"zeroed": True}),
        ("aligned_alloc(i64 64, i64 %n)", "free(ptr %p)", {"align": 64}),
        ("_Znam(i64 %n)", "_ZdaPvm(ptr %p, i64 %n)", {}),
        ("_ZnwmSt11align_val_t(i64 %n, i64 32)", "_ZdlPvSt11align_val_t(ptr %p, i64 32)", {"align": 32}),
        (
            "_RNvCs1_7___rustc19___rust_alloc_zeroed(i64 %n, i64 8)",
            "__rust_dealloc(ptr %p, i64 %n, i64 8)",
            {"zeroed": True},
        ),
    ],
)
def test_allocators_become_heap_operations(allocate, release, attrs):
    text = f"""declare ptr @{allocate.partition("(")[0]}(...)\ndeclare void @{release.partition("(")[0]}(...)
        define void @f(i64 %n) {{\n%p = call ptr @{allocate}\ncall void @{release}\nret void\n}}"""
    *_, malloc, free = normalised(text).functions["f"].body.ops
    assert (malloc.code, malloc.attrs, free.code) == ("malloc", attrs, "free")


def test_the_callee_copies_an_argument_passed_by_value():
    text = """define void @clobber(ptr byval(i64) %p) { store i64 0, ptr %p\nret void }
        define i64 @f(i64 %x) { %p = alloca i64\nstore i64 %x, ptr %p
          call void @clobber(ptr byval(i64) %p)\n%r = load i64, ptr %p\nret i64 %r }"""
    assert Native(write(normalised(text))).function("f", ctypes.c_int64, ctypes.c_int64)(5) == 5


def test_a_call_through_a_pointer_becomes_direct_calls():
    module = normalised("""
        @table = constant [3 x ptr] [ptr @twice, ptr @cos, ptr @other_type]
        declare double @cos(double)
        define double @twice(double %x) { %r = fadd double %x, %x\nret double %r }
        define void @other_type() { ret void }
        define double @f(i64 %k) {
          %at = getelementptr ptr, ptr @table, i64 %k
          %g = load ptr, ptr %at
          %r = call double %g(double 3.0)
          ret double %r
        }""")
    calls = [op for op in module.functions["f"].body.walk() if op.code.startswith("call")]
    assert [op.attrs["callee"] for op in calls] == ["enzbench_raise", "twice", "cos.body"]
    text = write(module).replace("@enzbench_raise", "@abort")
    f = Native(text).function("f", ctypes.c_double, ctypes.c_int64)
    assert [f(0), f(1)] == [6, math.cos(3)]
