"""Each intrinsic, as portable code, against the processor's own instruction."""

import ctypes

import numpy as np
import pytest

import enzbench as ez
from enzbench.backend import machine
from enzbench.diagnostics import Source
from enzbench.frontends.c.driver import run_clang

# `a`, `b` and `c` are doubles, `f`, `g` and `h` floats, `i` 32-bit and `q` 64-bit indices. `W` is the prefix.
EVERY_WIDTH = """
    W_min_pd(a,b) W_max_ps(f,g) W_fmaddsub_pd(a,b,c) W_permutevar_pd(a,q) W_cvtepi32_pd(W_cvtpd_epi32(a*3))
    W_cvtps_pd(W_cvtpd_ps(a)) W_floor_pd(a)*a
"""
BEFORE_MASKS = """
    W_hadd_pd(a,b) W_hsub_ps(f,g) W_addsub_pd(a,b) W_dp_ps(f,g,0xb6) W_blendv_pd(a,b,c) W_permutevar_ps(f,i)
    W_and_pd(W_cmp_pd(a,b,_CMP_NLT_UQ),c) W_maskload_pd(x,q) W_mask_i64gather_pd(a,x,q&7,b,8)
"""
ONE_WIDTH = {
    128: """W_min_sd(a,b) W_max_ss(f,g) W_round_sd(a,b,9) W_round_ss(f,g,10) W_dp_pd(a,b,0x31)
        W_cvtsd_ss(f,a) W_cvtpd_ps(a) a*W_cvtsd_si32(b*3) a*(int)W_cvttss_si64(f*3) a*W_comilt_sd(a,b)
        a*W_ucomineq_ss(f,g) W_and_pd(W_cmplt_sd(a,b),c)[0]*a a*W_testz_si128(q,q) W_round_pd(a,8)*b
        W_round_ps(f,11)*g a*W_movemask_pd(b) a*W_movemask_ps(g) a*W_testz_pd(a,b) a*W_testc_ps(f,g)
        (W_maskstore_pd(t,q,a),W_loadu_pd(t)) W_i32gather_pd(x,i&W_set1_epi32(7),8) W_blendv_ps(f,g,h)
        W_cvtepi32_ps(W_hadd_epi32(i,i)) W_cvtepi32_ps(W_cvtps_epi32(f*3)) W_fmsubadd_ps(f,g,h)
        W_cvtepi32_ps(W_cvttps_epi32(f*1e20f)) W_cvtepi32_ps(W_slli_epi32(i,3))
        W_cvtepi32_ps(W_srai_epi32(i,40)) W_cvtepi32_ps(W_srli_epi32(i,n))""",
    256: "W_permutevar8x32_ps(f,i) W_permute4x64_pd(a,0x1b) (W_zeroupper(),a)",
    512: """W_mask_add_pd(a,0x5a,b,c) W_add_round_pd(a,b,8) W_mask_roundscale_pd(b,0x33,a,0x21)*c
        W_scalef_pd(a,b) W_permutexvar_pd(q,a) W_permutex2var_pd(a,q,b) W_reduce_add_pd(a)*b
        W_mask_blend_pd(W_cmp_pd_mask(a,b,_CMP_LT_OQ),b,c) W_cvtepi64_pd(W_cvtpd_epi64(a*3))
        W_mask_i64gather_pd(a,0x6c,q&7,x,8) (W_i64scatter_pd(t,q&7,a,8),W_loadu_pd(t))
        W_mask3_fmadd_pd(a,b,c,0x0f) _mm_mask_mul_round_sd(LOW(a),1,LOW(b),LOW(c),8)""",
}
APPROXIMATE = {128: "W_rcp_ps(f) W_rsqrt_ss(f*f)", 256: "W_rsqrt_ps(f*f)", 512: "W_maskz_rcp14_pd(0x3c,a)"}


def program(bits):
    """`f` gives a weighted sum of the lanes of one expression."""
    listed = EVERY_WIDTH + BEFORE_MASKS * (bits < 512) + ONE_WIDTH[bits] + " " + APPROXIMATE[bits]
    prefix = f"_mm{bits}_".replace("128", "")
    expressions = listed.replace("W_", prefix).split()
    cases = "\n".join(f"case {k}: WEIGH({expression})" for k, expression in enumerate(expressions))
    source = f"""
    #include <immintrin.h>
    #define LOW _mm512_castpd512_pd128
    #define EACH(r) for (int k = 0; k < sizeof r / sizeof r[0]; k++)
    #define WEIGH(e) {{ __auto_type r = e; EACH(r) s += r[k] * (k + 1); break; }}
    #define FLOATS(at) {prefix}loadu_ps(singles + at)
    double f(const double *x, const int *indices, int n, int which) {{
        double s = 0, t[8] = {{0}};
        float singles[18];
        for (int k = 0; k < 18; k++) singles[k] = x[k];
        __m{bits}d a = {prefix}loadu_pd(x), b = {prefix}loadu_pd(x + 5), c = {prefix}loadu_pd(x + 10);
        __m{bits} f = FLOATS(0), g = FLOATS(1), h = FLOATS(2);
        __m{bits}i i = {prefix}loadu_si{bits}((void *)indices);
        __m{bits}i q = {prefix}loadu_si{bits}((void *)(indices + 1));
        switch (which) {{ {cases} }}
        return s;
    }}"""
    return source, expressions


@pytest.mark.parametrize(
    ("bits", "feature", "opt"), [(128, "avx2", 0), (256, "avx2", 2), (512, "avx512dq", 2)]
)
def test_intrinsics_have_the_processors_values_and_their_slopes(bits, feature, opt):
    if not machine.has_feature(feature):
        pytest.skip(f"the processor has no {feature}")
    source, expressions = program(bits)
    with machine.parsed(run_clang(source, Source("cell", source, "c"), "cell.c", ["-g0"])) as module:
        library = machine.load(machine.object_code(module), ["f"], {})
    native = ctypes.CFUNCTYPE(ctypes.c_double, *[ctypes.c_void_p] * 2, *[ctypes.c_int] * 2)(library["f"])
    rng = np.random.default_rng(bits)
    # On a grid that keeps the differences clear of every tie and step.
    x = (rng.permutation(18) - 8.7) / 3.1
    indices = rng.integers(-40, 40, 17, dtype=np.int32)
    ours, direction = ez.compile(source, "c", opt=opt).f, rng.uniform(-1, 1, 18)
    for which, expression in enumerate(expressions):
        value, slope = ez.jvp(ours, (x, indices, 2, which), (direction, None, None, None))
        points = [x + step * direction for step in (-1e-3, 0, 1e-3)]
        before, here, after = (native(at.ctypes.data, indices.ctypes.data, 2, which) for at in points)
        if "rcp" in expression or "rsqrt" in expression:
            assert value == pytest.approx(here, rel=2e-3), expression
        else:
            assert value == pytest.approx(here, rel=1e-6), expression
            assert slope == pytest.approx((after - before) / 2e-3, rel=1e-3, abs=0.02), expression


def test_a_gradient_passes_through_intrinsics():
    source = """#include <immintrin.h>
    double f(double x) {
        __m128d v = _mm_set1_pd(x), part = _mm_max_pd(v - _mm_round_pd(v, _MM_FROUND_FLOOR), -v);
        return _mm_cvtsd_f64(_mm_hadd_pd(part * part, v));
    }"""
    if not machine.has_feature("sse4.1"):
        pytest.skip("the processor has no SSE4.1")
    assert ez.value_and_grad(ez.compile(source, "c").f)(3.25) == (0.125, 1)


def test_a_rounding_mode_of_its_own_is_refused():
    text = """declare <8 x double> @llvm.x86.avx512.add.pd.512(<8 x double>, <8 x double>, i32)
    define <8 x double> @f(<8 x double> %x) {
      %y = call <8 x double> @llvm.x86.avx512.add.pd.512(<8 x double> %x, <8 x double> %x, i32 9)
      ret <8 x double> %y
    }"""
    with pytest.raises(ez.CompileError, match=r"line 3: .*rounding mode"):
        ez.compile(text, "llvm").f((1.0,) * 8)
