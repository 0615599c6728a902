/* MinGW classifies a number by calling its own library. These are comparisons, which the engine can see. */
#include_next <math.h>

#ifndef __cplusplus
#undef fpclassify
#undef isfinite
#undef isinf
#undef isnan
#undef isnormal
#undef signbit
#define fpclassify(x) __builtin_fpclassify(FP_NAN, FP_INFINITE, FP_NORMAL, FP_SUBNORMAL, FP_ZERO, x)
#define isfinite(x) __builtin_isfinite(x)
#define isinf(x) __builtin_isinf_sign(x)
#define isnan(x) __builtin_isnan(x)
#define isnormal(x) __builtin_isnormal(x)
#define signbit(x) __builtin_signbit(x)
#endif

/* The runtime supplies these. */
#ifdef __cplusplus
extern "C" {
#endif
double exp10(double);
float exp10f(float);
#ifdef __cplusplus
}
#endif
