/* What compiler-rt and libm would supply for complex numbers, in a form that can be differentiated.
   This file is compiled once for each float type: T, with the suffix F on libm's names. */
#include <math.h>

#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)
#define NAMED(name) JOIN(name, F)
typedef T _Complex Z;

static Z make(T re, T im) { return __builtin_complex(re, im); }

Z MULTIPLY(T a, T b, T c, T d) { return make(a * c - b * d, a * d + b * c); }

/* Smith's method: it never squares the divisor, which might overflow. */
Z DIVIDE(T a, T b, T c, T d) {
    if (c == 0 && d == 0) return make(a / c, b / c);
    if (fabs(c) >= fabs(d)) {
        T ratio = d / c, scale = c + d * ratio;
        return make((a + b * ratio) / scale, (b - a * ratio) / scale);
    }
    T ratio = c / d, scale = c * ratio + d;
    return make((a * ratio + b) / scale, (b * ratio - a) / scale);
}

#define RE __real__ z
#define IM __imag__ z

T NAMED(cabs)(Z z) { return hypot(RE, IM); }
T NAMED(carg)(Z z) { return atan2(IM, RE); }
Z NAMED(cexp)(Z z) { return make(exp(RE) * cos(IM), exp(RE) * sin(IM)); }
Z NAMED(clog)(Z z) { return make(log(hypot(RE, IM)), atan2(IM, RE)); }
Z NAMED(csin)(Z z) { return make(sin(RE) * cosh(IM), cos(RE) * sinh(IM)); }
Z NAMED(ccos)(Z z) { return make(cos(RE) * cosh(IM), -sin(RE) * sinh(IM)); }
Z NAMED(csinh)(Z z) { return make(sinh(RE) * cos(IM), cosh(RE) * sin(IM)); }
Z NAMED(ccosh)(Z z) { return make(cosh(RE) * cos(IM), sinh(RE) * sin(IM)); }
Z NAMED(ctan)(Z z) { return NAMED(csin)(z) / NAMED(ccos)(z); }
Z NAMED(ctanh)(Z z) { return NAMED(csinh)(z) / NAMED(ccosh)(z); }
Z NAMED(cpow)(Z z, Z power) { return z == 0 ? make(power == 0, 0) : NAMED(cexp)(power * NAMED(clog)(z)); }

Z NAMED(csqrt)(Z z) {
    if (z == 0) return make(0, IM);
    T larger = sqrt((hypot(RE, IM) + (RE < 0 ? -RE : RE)) / 2), smaller = IM / (2 * larger);
    T sign = copysign(1, IM);
    return RE >= 0 ? make(larger, smaller) : make(sign * smaller, sign * larger);
}
