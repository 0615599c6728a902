#include <math.h>
#include <stdlib.h>

/* x = (q[n], p[n], k); m leapfrog steps of a chain of stiffening springs. */
double f(const double *restrict x, const double *restrict c, long n, long m) {
  double *q = malloc(n * 8), *p = malloc(n * 8), k = x[2 * n], s = 0;
  for (long i = 0; i < n; i++) { q[i] = 0.1 * x[i]; p[i] = 0.1 * x[n + i]; }
  for (long t = 0; t < m; t++) {
    for (long i = 1; i < n - 1; i++) {
      double a = q[i + 1] - q[i], b = q[i] - q[i - 1];
      p[i] += 0.01 * (a - b + k * k * (a * a * a - b * b * b));
    }
    for (long i = 0; i < n; i++) q[i] += 0.01 * p[i];
  }
  for (long i = 0; i < n; i++) s += q[i] * q[i];
  free(q); free(p);
  return s;
}
