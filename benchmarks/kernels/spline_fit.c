#include <math.h>
#include <stdlib.h>

/* x = m coefficients; c = (t[n], y[n]); the misfit of a uniform cubic B-spline. */
double f(const double *restrict x, const double *restrict c, long n, long m) {
  double s = 0;
  for (long i = 0; i < n; i++) {
    double at = c[i] * (m - 4);
    long k = (long)at;
    double t = at - k, u = 1 - t;
    double y = (u * u * u * x[k] + (3 * t * t * t - 6 * t * t + 4) * x[k + 1] +
                (3 * u * u * u - 6 * u * u + 4) * x[k + 2] + t * t * t * x[k + 3]) / 6;
    s += (y - c[n + i]) * (y - c[n + i]);
  }
  return s;
}
