#include <math.h>
#include <stdlib.h>

/* x = (W[m][m], u[m]); c = n inputs; a plain recurrent network that predicts its next input. */
double f(const double *restrict x, const double *restrict c, long n, long m) {
  double *h = malloc(m * 8), *a = malloc(m * 8), s = 0;
  for (long i = 0; i < m; i++) h[i] = 0.1;
  for (long t = 0; t + 1 < n; t++) {
    for (long i = 0; i < m; i++) {
      double z = x[m * m + i] * c[t];
      for (long j = 0; j < m; j++) z += x[i * m + j] * h[j];
      a[i] = z;
    }
    for (long i = 0; i < m; i++) h[i] = a[i] / (1 + fabs(a[i]));
    s += (h[0] - c[t + 1]) * (h[0] - c[t + 1]);
  }
  free(h); free(a);
  return s;
}
