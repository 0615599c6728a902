#include <math.h>
#include <stdlib.h>

/* x = volatilities; c = strikes; the value of a book of one-year calls. */
double f(const double *restrict x, const double *restrict c, long n, long m) {
  double s = 0;
  for (long i = 0; i < n; i++) {
    double up = (log(100 / c[i]) + 0.03 + 0.5 * x[i] * x[i]) / x[i], down = up - x[i];
    s += 50 * (1 + erf(up * M_SQRT1_2)) - 0.5 * c[i] * exp(-0.03) * (1 + erf(down * M_SQRT1_2));
  }
  return s;
}
