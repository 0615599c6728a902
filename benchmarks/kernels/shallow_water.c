#include <math.h>
#include <stdlib.h>

/* x = n depths; m Lax-Friedrichs steps from rest, between two walls. */
double f(const double *restrict x, const double *restrict c, long n, long m) {
  double *h = malloc(n * 8), *q = calloc(n, 8), *flux = malloc(n * 8), *h2 = malloc(n * 8), *q2 = malloc(n * 8);
  for (long i = 0; i < n; i++) h[i] = x[i];
  for (long t = 0; t < m; t++) {
    for (long i = 0; i < n; i++) flux[i] = q[i] * q[i] / h[i] + 4.9 * h[i] * h[i];
    for (long i = 1; i < n - 1; i++) {
      h2[i] = 0.5 * (h[i - 1] + h[i + 1]) - 0.05 * (q[i + 1] - q[i - 1]);
      q2[i] = 0.5 * (q[i - 1] + q[i + 1]) - 0.05 * (flux[i + 1] - flux[i - 1]);
    }
    for (long i = 1; i < n - 1; i++) { h[i] = h2[i]; q[i] = q2[i]; }
  }
  double s = 0;
  for (long i = 0; i < n; i++) s += q[i] * q[i];
  free(h); free(q); free(flux); free(h2); free(q2);
  return s;
}
