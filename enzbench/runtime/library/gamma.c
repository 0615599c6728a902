// The derivatives of lgamma, which libm lacks. Both climb to a large argument by the recurrence
// ψ(x + 1) = ψ(x) + 1/x, and finish with the Euler-Maclaurin series.

#include <math.h>

// The Bernoulli numbers B(2), B(4), ... B(16).
static const double BERNOULLI[8] = {
    1.0 / 6, -1.0 / 30, 1.0 / 42, -1.0 / 30, 5.0 / 66, -691.0 / 2730, 7.0 / 6, -3617.0 / 510,
};

// Digamma's positive root is the sum of these two.
static const double ROOT = 1.4616321449683622, REST_OF_ROOT = 9.549995429965697e-17;

// The sum over k of B(2k) s (s + 1) ... (s + 2k - 2) / ((2k)! x^2k), without its first factor s.
static double series(double s, double x) {
    double sum = 0, factor = 0.5 / (x * x), order = 2;
    for (int k = 0; k < 8; k++, order += 2) {
        sum += BERNOULLI[k] * factor;
        factor *= (s + order - 1) * (s + order) / ((order + 1) * (order + 2) * (x * x));
    }
    return sum;
}

// Hurwitz's zeta function, the sum of (x + k)^-s over k = 0, 1, ..., for x >= 0.
static double zeta(double s, double x) {
    double passed = 0;
    for (; x < s + 16; x++) passed += pow(x, -s);
    return passed + pow(x, -(s - 1)) * (1 / (s - 1) + (0.5 / x + s * series(s, x)));
}

// The recurrence cancels near the root, so there we sum ψ(ROOT + t) = ζ(2, ROOT) t - ζ(3, ROOT) t² + ...
static double digamma_near_root(double t) {
    double sum = 0;
    for (int s = 9; s >= 2; s--) sum = (zeta(s, ROOT) - sum) * t;
    return sum;
}

double enzbench_digamma(double x) {
    if (x < 0) {
        // ψ(x) = ψ(1 - x) - π / tan(πx). At a pole the two sides disagree, so there is no answer.
        double fraction = x - rint(x);
        return fraction == 0 ? NAN : enzbench_digamma(1 - x) - M_PI / tan(M_PI * fraction);
    }
    if (fabs(x - ROOT) < 0.01) return digamma_near_root(x - ROOT - REST_OF_ROOT);
    double passed = 0;
    for (; x < 10; x++) passed += 1 / x;
    return log(x) - (0.5 / x + series(1, x)) - passed;
}

// The n-th derivative of digamma: (-1)^s n! ζ(s, x), where s = n + 1.
double enzbench_polygamma(int n, double x) {
    if (n <= 0) return enzbench_digamma(x);
    double s = n + 1.0, sign = n % 2 ? 1 : -1, scale = sign * tgamma(s);
    if (!(x < 0)) return scale * zeta(s, x);
    // The terms with x + k < 0, taken in mirror image, and then the others.
    double fraction = x - floor(x);
    return scale * (sign * (zeta(s, 1 - fraction) - zeta(s, 1 - x)) + zeta(s, fraction));
}
