"""The functions of C's math.h, and their names in libm and in LLVM."""

from enzbench.ir.types import FloatType

# Those that LLVM has an intrinsic for, with its name.
INTRINSICS = {"fmax": "maxnum", "fmin": "minnum"} | {
    name: name
    for group in (
        "sqrt pow powi exp exp2 exp10 log log2 log10 fma ldexp frexp",
        "sin cos tan asin acos atan atan2 sinh cosh tanh",
        "fabs copysign maximum minimum floor ceil trunc rint nearbyint round roundeven",
    )
    for name in group.split()
}

# The parameters and result of each function in libm: `f` is the float type, `i` an int and `l` a long.
SIGNATURES = {
    name: signature
    for signature, group in (
        ("f:f", "sqrt cbrt exp exp2 exp10 expm1 log log2 log10 log1p logb erf erfc lgamma tgamma"),
        ("f:f", "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh j0 j1 y0 y1"),
        ("f:f", "fabs floor ceil trunc rint nearbyint round roundeven"),
        ("ff:f", "pow atan2 hypot fmod remainder fmax fmin fdim copysign nextafter"),
        ("fff:f", "fma"),
        ("fi:f", "ldexp"),
        ("if:f", "jn yn"),
        ("f:i", "ilogb"),
        ("f:l", "lround llround lrint llrint"),
    )
    for name in group.split()
}

SUFFIXES = {32: "f", 64: "", 80: "l"}


def c_name(function: str, type: FloatType) -> str:
    return function + SUFFIXES[type.bits]
