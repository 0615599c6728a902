#include <math.h>
#include <stdlib.h>

/* x = (U[n][m], V[n][m]); c = ratings[n][n], of which the positive ones are known; the misfit of U Vᵀ. */
double f(const double *restrict x, const double *restrict c, long n, long m) {
  double s = 0;
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++)
      if (c[i * n + j] > 0) {
        double r = -c[i * n + j];
        for (long k = 0; k < m; k++) r += x[i * m + k] * x[(n + j) * m + k];
        s += r * r;
      }
  return s;
}
