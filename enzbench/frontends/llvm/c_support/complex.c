/* What compiler-rt and libm would supply for complex numbers, in a form that can be differentiated: every
   branch is a formula that also holds around its point, and none takes the sign or magnitude of a part
   that passes through zero. This file is compiled once for each float type: T, with the suffix F on
   libm's names. */
#include <math.h>

#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)
#define NAMED(name) JOIN(name, F)
#define RE __real__ z
#define IM __imag__ z
#define HIGHEST_ORDER 64 /* Of any derivative that could be asked for. */
typedef T _Complex Z;

static Z make(T re, T im) { return __builtin_complex(re, im); }

/* Swapping the parts before and after turns a circular function into its hyperbolic twin, and back. */
static Z swap(Z z) { return make(IM, RE); }

Z MULTIPLY(T a, T b, T c, T d) { return make(a * c - b * d, a * d + b * c); }

static Z times(Z z, Z w) { return MULTIPLY(RE, IM, __real__ w, __imag__ w); }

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

T NAMED(cabs)(Z z) { return hypot(RE, IM); }
T NAMED(carg)(Z z) { return atan2(IM, RE); }
Z NAMED(clog)(Z z) { return make(log(hypot(RE, IM)), atan2(IM, RE)); }
Z NAMED(csinh)(Z z) { return make(sinh(RE) * cos(IM), cosh(RE) * sin(IM)); }
Z NAMED(ccosh)(Z z) { return make(cosh(RE) * cos(IM), sinh(RE) * sin(IM)); }
Z NAMED(csin)(Z z) { return swap(NAMED(csinh)(swap(z))); }
Z NAMED(ccos)(Z z) { return NAMED(ccosh)(make(-IM, RE)); }
Z NAMED(cproj)(Z z) { return isinf(RE) || isinf(IM) ? make(INFINITY, copysign(0, IM)) : z; }

Z NAMED(cexp)(Z z) {
    double size = exp(RE);
    return isinf(size) && IM == 0 ? make(size, IM) : make(size * cos(IM), size * sin(IM));
}

/* In terms that stay finite where sinh and cosh overflow. */
Z NAMED(ctanh)(Z z) {
    double t = tanh(RE), s = tan(IM), e = exp(RE < 0 ? 2 * RE : -2 * RE), scale = 1 + t * t * s * s;
    return make(t * (1 + s * s) / scale, s * 4 * e / ((1 + e) * (1 + e) * scale));
}
Z NAMED(ctan)(Z z) { return swap(NAMED(ctanh)(swap(z))); }

/* Zero has no logarithm. There a whole power is a product, and any other is as flat or as steep as a real one. */
Z NAMED(cpow)(Z z, Z power) {
    if (z != 0) return NAMED(cexp)(times(power, NAMED(clog)(z)));
    T n = __real__ power;
    if (power != floor(n) || n < 0 || n > HIGHEST_ORDER) return make(pow(RE, n), pow(IM, n));
    Z product = 1;
    for (int factors = n; factors > 0; factors--) product = times(product, z);
    return product;
}

Z NAMED(csqrt)(Z z) {
    if (z == 0) return make(sqrt(fabs(RE)), sqrt(IM));
    T larger = sqrt(hypot(RE, IM) / 2 + (RE < 0 ? -RE : RE) / 2), smaller = IM / (2 * larger);
    T sign = copysign(1, IM);
    return RE >= 0 ? make(larger, smaller) : make(sign * smaller, sign * larger);
}

/* The inverses are Kahan's ("Branch cuts for complex elementary functions", 1987). `~` conjugates. */
Z NAMED(casin)(Z z) {
    Z below = NAMED(csqrt)(make(1 - RE, -IM)), above = NAMED(csqrt)(make(1 + RE, IM));
    return make(atan2(RE, __real__ times(below, above)), asinh(__imag__ times(~below, above)));
}

Z NAMED(cacos)(Z z) {
    Z below = NAMED(csqrt)(make(1 - RE, -IM)), above = NAMED(csqrt)(make(1 + RE, IM));
    return make(2 * atan2(__real__ below, __real__ above), asinh(__imag__ times(~above, below)));
}

Z NAMED(cacosh)(Z z) {
    Z below = NAMED(csqrt)(make(RE - 1, IM)), above = NAMED(csqrt)(make(RE + 1, IM));
    return make(asinh(__real__ times(~below, above)), 2 * atan2(__imag__ below, __real__ above));
}

Z NAMED(catanh)(Z z) {
    double sign = copysign(1, RE), x = sign * RE, y = IM;
    return make(sign * log1p(4 * x / ((1 - x) * (1 - x) + y * y)) / 4, atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2);
}

Z NAMED(casinh)(Z z) { return swap(NAMED(casin)(swap(z))); }
Z NAMED(catan)(Z z) { return swap(NAMED(catanh)(swap(z))); }
