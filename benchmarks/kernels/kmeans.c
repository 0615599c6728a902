#include <math.h>
#include <stdlib.h>

/* x = centres[m][8]; c = points[n][8]; the squared distance of each point to its nearest centre. */
double f(const double *restrict x, const double *restrict c, long n, long m) {
  double s = 0;
  for (long i = 0; i < n; i++) {
    double best = 1e300;
    for (long k = 0; k < m; k++) {
      double d = 0;
      for (int j = 0; j < 8; j++) d += (c[8 * i + j] - x[8 * k + j]) * (c[8 * i + j] - x[8 * k + j]);
      if (d < best) best = d;
    }
    s += best;
  }
  return s;
}
