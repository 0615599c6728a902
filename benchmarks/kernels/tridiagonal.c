#include <math.h>
#include <stdlib.h>

/* x = the diagonal; c = the right side; the Thomas algorithm, with -1 beside the diagonal. */
double f(const double *restrict x, const double *restrict c, long n, long m) {
  double *w = malloc(n * 8), *y = malloc(n * 8), s = 0;
  w[0] = 1 / x[0];
  y[0] = c[0] * w[0];
  for (long i = 1; i < n; i++) { w[i] = 1 / (x[i] - w[i - 1]); y[i] = (c[i] + y[i - 1]) * w[i]; }
  for (long i = n - 2; i >= 0; i--) y[i] += w[i] * y[i + 1];
  for (long i = 0; i < n; i++) s += y[i] * y[i];
  free(w); free(y);
  return s;
}
