"""Scalarised code must compute what LLVM's own vector code does."""

import ctypes

import numpy as np
import pytest

from enzbench.ir.types import ArrayType, StructType, VectorType
from enzbench.ir.writer import write
from tests.normalize.native import Native, normalised

V, I, M = "<4 x double>", "<4 x i64>", "<4 x i1>"  # noqa: E741

# Each makes %r from the vectors %a and %b, the mask %m, the integer %k and the memory %p.
BODIES = {
    "arithmetic": f"""%t = fmul {V} %a, %b
        %r = select {M} %m, {V} %t, {V} <double 1.0, double 2.0, double 3.0, double 4.0>""",
    "math": f"""%t = call {V} @llvm.fmuladd({V} %a, {V} splat (double 2.0), {V} %b)
        %r = call {V} @llvm.sin({V} %t)""",
    "shuffle": f"%r = shufflevector {V} %a, {V} %b, <4 x i32> <i32 7, i32 0, i32 0, i32 5>",
    "dynamic lanes": f"""%t = extractelement {V} %b, i32 %k\n%j = xor i32 %k, 1
        %r = insertelement {V} %a, double %t, i32 %j""",
    "narrower lanes": f"""%t = bitcast {V} %a to <8 x float>
        %u = shufflevector <8 x float> %t, <8 x float> poison,
            <8 x i32> <i32 2, i32 1, i32 0, i32 3, i32 6, i32 7, i32 4, i32 5>
        %r = bitcast <8 x float> %u to {V}""",
    "one integer": f"%t = bitcast {V} %a to i256\n%u = lshr i256 %t, 64\n%r = bitcast i256 %u to {V}",
    "mask bits": f"""%t = bitcast {M} %m to i4\n%u = add i4 %t, 3\n%n = bitcast i4 %u to {M}
        %r = select {M} %n, {V} %a, {V} %b""",
    "reductions": f"""%s = call double @llvm.vector.reduce.fmul(double 2.0, {V} %a)
        %t = call double @llvm.vector.reduce.fmax({V} %b)
        %i = fptosi {V} %a to {I}
        %u = call i64 @llvm.vector.reduce.smin({I} %i)\n%v = sitofp i64 %u to double
        %1 = insertelement {V} %a, double %s, i32 0\n%2 = insertelement {V} %1, double %t, i32 1
        %r = insertelement {V} %2, double %v, i32 2""",
    "masked": f"""call void @llvm.masked.store.v4f64.p0({V} %b, ptr align 8 %p, {M} %m)
        %q = getelementptr double, ptr %p, i64 1
        %r = call {V} @llvm.masked.load.v4f64.p0(ptr align 8 %q, {M} %m, {V} %a)""",
    "gather and scatter": f"""%q = getelementptr double, ptr %p, <4 x i32> <i32 2, i32 0, i32 2, i32 5>
        %r = call {V} @llvm.masked.gather.v4f64.v4p0(<4 x ptr> align 8 %q, {M} %m, {V} %b)
        call void @llvm.masked.scatter.v4f64.v4p0({V} %a, <4 x ptr> align 8 %q, {M} %m)""",
    "expand and compress": f"""%r = call {V} @llvm.masked.expandload(ptr %p, {M} %m, {V} %b)
        call void @llvm.masked.compressstore({V} %b, ptr %p, {M} %m)""",
    "predicated": f"""%t = call {V} @llvm.vp.load.v4f64.p0(ptr align 8 %p, {M} %m, i32 %k)
        %u = call {V} @llvm.vp.fdiv({V} %t, {V} %b, {M} %m, i32 %k)
        call void @llvm.vp.store.v4f64.p0({V} %u, ptr align 8 %p, {M} %m, i32 %k)
        %s = call double @llvm.vp.reduce.fadd(double 1.0, {V} %a, {M} %m, i32 %k)
        %v = call {V} @llvm.vp.merge({M} %m, {V} %u, {V} %b, i32 %k)
        %r = insertelement {V} %v, double %s, i32 3""",
    "aggregates": f"""%s = insertvalue {{ i8, [2 x {V}] }} zeroinitializer, {V} %b, 1, 1
        %t = call {{ i8, [2 x {V}] }} @same({{ i8, [2 x {V}] }} %s)
        %r = extractvalue {{ i8, [2 x {V}] }} %t, 1, 1""",
}  # fmt: skip


@pytest.mark.parametrize("name", BODIES)
def test_scalar_code_equals_vector_code(name):
    text = f"""
        define {{ i8, [2 x {V}] }} @same({{ i8, [2 x {V}] }} %s) {{ ret {{ i8, [2 x {V}] }} %s }}
        define void @f(ptr %p, i32 %k) {{
        entry: %a = load {V}, ptr %p, align 8
          %second = getelementptr double, ptr %p, i64 4
          %b = load {V}, ptr %second, align 8
          %m = fcmp olt {V} %a, %b
          {BODIES[name]}
          %third = getelementptr double, ptr %p, i64 8
          store {V} %r, ptr %third, align 8
          ret void
        }}"""
    module = normalised(text)
    values = [
        v for f in module.functions.values() for op in f.body.walk() for v in (*op.operands, *op.results)
    ]
    assert not any(isinstance(value.type, VectorType | StructType | ArrayType) for value in values)
    vector, scalar = (
        Native(t).function("f", None, ctypes.c_void_p, ctypes.c_int32) for t in (text, write(module))
    )
    for seed in range(12):
        expected = 4 * np.random.default_rng(seed).normal(size=12)
        found = expected.copy()
        vector(expected.ctypes.data, seed % 4)
        scalar(found.ctypes.data, seed % 4)
        np.testing.assert_allclose(found, expected, rtol=1e-14)
