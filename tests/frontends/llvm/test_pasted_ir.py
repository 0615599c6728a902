"""LLVM IR as other compilers print it, and as people type it."""

from pathlib import Path

import numpy as np
import pytest

import enzbench as ez
from enzbench.diagnostics import Source
from enzbench.frontends.llvm import compile_llvm
from tests.frontends.programs import differences

SAMPLES = Path(__file__).with_name("ir")
X = np.array([0.3, -0.2, 0.5, 0.1, 0.4, -0.6, 0.25])


def sample(x):
    return np.sin(x * np.append(1, x[:-1])).mean() + np.exp(-x @ x)


@pytest.mark.parametrize("opt", [0, 2])
@pytest.mark.parametrize("path", sorted(SAMPLES.glob("*.ll")), ids=lambda path: path.stem)
def test_the_output_of_other_compilers(path, opt):
    f = ez.compile(path.read_text(), lang="llvm", opt=opt).f
    lengths = [len(X)] * (2 if path.stem == "rustc" else 1)  # A slice is a pointer and a length.
    value, gradient = ez.value_and_grad(f)(X, *lengths)
    assert value == pytest.approx(sample(X))
    assert gradient == pytest.approx(differences(sample, X))


def test_a_rust_panic_raises():
    f = ez.compile((SAMPLES / "rustc.ll").read_text(), lang="llvm").f
    with pytest.raises(IndexError, match=r"(?s)index 7 is out of bounds for length 7.*panic_bounds_check"):
        ez.grad(f)(X, 7, 8)


def test_any_layout_of_the_text_keeps_its_lines():
    text = """define {double,float} @"two results"(double %x, <2 x float> %v) { a: %y = fmul double %x,%x ; "
      switch i32 0, label %last [
        i32 1, label %entry2 ]
    entry2: br label %last
    last:
      %z = tail call double
             @unknown(double %y)
      %e = extractelement <2 x float> %v, i32 1
      %r = insertvalue {double,float} undef, double %z, 0  %s = insertvalue {double,float} %r, float %e, 1
      ret { double, float } %s }
    declare double @unknown(double)"""
    f = getattr(ez.compile(text.replace("@unknown", "@cbrt"), lang="llvm"), "two results")
    assert f(8.0, (1, 2)) == pytest.approx((4, 2))
    with pytest.raises(ez.EnzymeError, match=r"line 6: .*unknown"):
        ez.vjp(getattr(ez.compile(text, lang="llvm"), "two results"), 8.0, (1, 2))


def test_a_pointers_elements_are_inferred_from_use():
    text = """
    define void @_ZN5model6updateEPfPiPv(ptr %x, ptr %counts, ptr %unused) {
      %slot = alloca ptr
      store ptr %x, ptr %slot
      %again = load ptr, ptr %slot
      %next = getelementptr i8, ptr %again, i64 4
      call void @clear(ptr %next)
      %n = atomicrmw add ptr %counts, i32 1 monotonic
      ret void
    }
    define void @clear(ptr %p) {
      store <2 x float> zeroinitializer, ptr %p, align 4
      ret void
    }"""
    shapes = compile_llvm(Source("cell", text, "llvm")).definitions["update"].default_shapes()
    assert [shape.element for shape in shapes] == [np.float32, np.int32, None]


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("%y = fmul double %x, %nothing", "undefined value '%nothing'"),
        ("%y = fmul double %x, %z\n%z = fneg double %x", "does not dominate"),
        ('call void asm sideeffect "nop", ""()', "inline assembly"),
        ("%y = alloca " + "[1 x " * 5000 + "i8" + "]" * 5000, "nested more than"),
    ],
    ids=["undefined", "dominance", "assembly", "nesting"],
)
def test_bad_ir_is_refused_at_its_line(line, complaint):
    with pytest.raises(ez.CompileError, match=complaint) as error:
        ez.compile(f"define double @f(double %x) {{\n{line}\nret double %x\n}}", lang="llvm").f(1.0)
    assert error.value.at.line == 2


@pytest.mark.parametrize("target", ['triple = "wasm32-unknown-unknown"', 'datalayout = "E-m:e-i64:64"'])
def test_ir_for_another_memory_layout_is_refused(target):
    with pytest.raises(ez.CompileError, match=r"line 2: .*lays out memory differently"):
        ez.compile(f"\ntarget {target}\ndefine void @f() {{ ret void }}", lang="llvm")


def test_old_vtables_and_compiler_rt():
    text = """
    @vtable = constant { [2 x ptr] } { [2 x ptr] [ptr null, ptr @real_part_of_square] }
    declare { double, double } @__muldc3(double, double, double, double)
    define double @real_part_of_square(double %x) {
      %z = call { double, double } @__muldc3(double %x, double 1.0, double %x, double 1.0)
      %re = extractvalue { double, double } %z, 0
      ret double %re
    }
    define double @f(double %x) {
      %method = load ptr, ptr getelementptr ({ [2 x ptr] }, ptr @vtable, i32 0, inrange i32 0, i32 1)
      %y = call double %method(double %x)
      ret double %y
    }"""
    assert ez.value_and_grad(ez.compile(text, lang="llvm").f)(3.0) == (8, 6)


def test_vectors_and_aggregates_are_tuples():
    text = """
    %pair = type { <2 x i1>, [2 x double] }
    define %pair @f(<2 x double> %v, <2 x i1> %mask) {
      %kept = select <2 x i1> %mask, <2 x double> %v, <2 x double> zeroinitializer
      %last = extractelement <2 x double> %kept, i32 1
      %first = insertvalue %pair zeroinitializer, <2 x i1> %mask, 0
      %both = insertvalue %pair %first, double %last, 1, 1
      ret %pair %both
    }"""
    assert ez.compile(text, lang="llvm").f((3, 4), (False, True)) == ((False, True), (0, 4))
