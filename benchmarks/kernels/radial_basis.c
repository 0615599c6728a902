#include <math.h>
#include <stdlib.h>

/* x = (weights[m], centres[m], widths[m]); c = (t[n], y[n]); the misfit of a sum of Gaussians. */
double f(const double *restrict x, const double *restrict c, long n, long m) {
  double s = 0;
  for (long i = 0; i < n; i++) {
    double y = 0;
    for (long k = 0; k < m; k++) {
      double z = (c[i] - x[m + k]) * x[2 * m + k];
      y += x[k] * exp(-z * z);
    }
    s += (y - c[n + i]) * (y - c[n + i]);
  }
  return s;
}
