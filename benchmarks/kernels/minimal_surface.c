#include <math.h>
#include <stdlib.h>

/* x = heights[n][n]; the area of their graph. */
double f(const double *restrict x, const double *restrict c, long n, long m) {
  double s = 0;
  for (long i = 0; i + 1 < n; i++)
    for (long j = 0; j + 1 < n; j++) {
      double across = x[i * n + j + 1] - x[i * n + j], down = x[(i + 1) * n + j] - x[i * n + j];
      s += sqrt(1 + across * across + down * down);
    }
  return s;
}
