"""Each intrinsic against the same arithmetic in NumPy. Clang cross-compiles, so this runs anywhere."""

import subprocess
import sys

import numpy as np
import pytest

import enzbench as ez


def pairs(x, y):
    return np.append(x, y).reshape(-1, 2)


# `a`, `b` and `c` have two doubles, and `f` and `g` four floats, all from `x`.
MEANINGS = {
    "vfmaq_f64(a, b, c)": "a + b * c",
    "vfmsq_laneq_f32(f, g, f, 2)": "f - g * f[2]",
    "vdivq_f64(vsqrtq_f64(vabsq_f64(a)), b)": "np.sqrt(abs(a)) / b",
    "vmaxq_f64(a, b)": "np.maximum(a, b)",
    "vminnmq_f32(f, g * NAN)": "f",
    "vminq_f32(f, g)": "np.minimum(f, g)",
    "vpaddq_f64(a, b)": "pairs(a, b).sum(1)",
    "vpmaxq_f32(f, g)": "pairs(f, g).max(1)",
    "a * vaddvq_f64(b) * vaddvq_f32(f)": "a * b.sum() * f.sum()",
    "a * vmaxvq_f32(f) * vminnmvq_f64(b) * vpaddd_f64(c)": "a * f.max() * b.min() * c.sum()",
    "vabdq_f64(a, b)": "abs(a - b)",
    "vbslq_f64(vcgtq_f64(a, b), a, c)": "np.where(a > b, a, c)",
    "vcvtq_f64_u64(vcagtq_f64(a, b) >> 63) * c": "(abs(a) > abs(b)) * c",
    "vbslq_f32(vcltq_f32(f, g), f * f, g)": "np.where(f < g, f * f, g)",
    "vrecpeq_f32(f) * vrecpsq_f32(f, g)": "(2 - f * g) / f",
    "vrsqrteq_f64(a * a) * vrsqrtsq_f64(b, c)": "(3 - b * c) / 2 / abs(a)",
    "vrndmq_f64(a) * vrndnq_f64(b) * c": "np.floor(a) * np.rint(b) * c",
    "vcvtq_f32_s32(vabsq_s32(vcvtq_s32_f32(f * 3))) * g": "abs(np.trunc(3 * f)) * g",
    "f * (float)vaddvq_s32(vcvtnq_s32_f32(g))": "f * np.rint(g).sum()",
    "f * vcvtq_f32_s32(vmaxq_s32(vcvtmq_s32_f32(g), vdupq_n_s32(0)))": "f * np.maximum(g // 1, 0)",
    "a * (double)vmaxvq_u32(vcgtq_f32(f, g) >> 31)": "a * (f > g).any()",
    "vcvt_high_f64_f32(f) * vextq_f64(a, b, 1) * vzip1q_f64(b, c)": "f[2:] * [a[1], b[0]] * [b[0], c[0]]",
    "vld3q_f64(x).val[1] * vld1q_f64_x2(x).val[1]": "x[[1, 4]] * x[2:4]",
    "(vst2q_f64(t, ((float64x2x2_t){{a, b}})), vld1q_f64(t + 1))": "np.array([b[0], a[1]])",
}
SOURCE = """#include <arm_neon.h>
#define NAN __builtin_nanf("")
#define WEIGH(e) { __auto_type r = e; for (int k = 0; k < sizeof r / sizeof r[0]; k++) s += r[k] * (k + 1); }
double weighed(const double *x, int which) {
    double s = 0, t[4];
    float64x2_t a = vld1q_f64(x), b = vld1q_f64(x + 2), c = vld1q_f64(x + 4);
    float32x4_t f = vcombine_f32(vcvt_f32_f64(a), vcvt_f32_f64(c)), g = vcvt_high_f32_f64(vcvt_f32_f64(b), a);
    switch (which) { CASES }
    return s;
}"""


def weighed(meaning, x):
    a, b, c = x.reshape(3, 2)
    names = {"x": x, "a": a, "b": b, "c": c, "f": np.append(a, c), "g": np.append(b, a)}
    lanes = eval(meaning, globals(), names)
    return lanes @ np.arange(1, len(lanes) + 1)


def test_intrinsics_have_their_values_and_slopes(tmp_path):
    cases = "\n".join(f"case {k}: WEIGH({expression}) break;" for k, expression in enumerate(MEANINGS))
    (tmp_path / "neon.c").write_text(SOURCE.replace("CASES", cases))
    clang = "-m ziglang cc -target aarch64-linux-gnu -O1 -g0 -S -emit-llvm -Xclang -disable-llvm-passes"
    subprocess.run([sys.executable, *clang.split(), "neon.c", "-o", "neon.ll"], cwd=tmp_path, check=True)
    ours = ez.value_and_grad(ez.compile((tmp_path / "neon.ll").read_text(), "llvm").weighed)
    x = np.array([1.3, -2.2, 0.7, 2.9, -0.4, 1.8])
    for which, (expression, meaning) in enumerate(MEANINGS.items()):
        slopes = [(weighed(meaning, x + h) - weighed(meaning, x - h)) / 2e-6 for h in 1e-6 * np.eye(6)]
        found = np.hstack(ours(x, which))
        assert found == pytest.approx([weighed(meaning, x), *slopes], rel=1e-5, abs=1e-5), expression
