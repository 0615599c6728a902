#include <math.h>
#include <stdlib.h>

/* x = eccentricities; c = mean anomalies; m Newton steps on Kepler's equation, and the sum of the radii. */
double f(const double *restrict x, const double *restrict c, long n, long m) {
  double s = 0;
  for (long i = 0; i < n; i++) {
    double e = c[i];
    for (long k = 0; k < m; k++) e -= (e - x[i] * sin(e) - c[i]) / (1 - x[i] * cos(e));
    s += 1 - x[i] * cos(e);
  }
  return s;
}
