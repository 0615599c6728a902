#include <math.h>
#include <stdlib.h>

/* x = joint angles[n][m]; c = targets[n][2]; how far each of n planar arms is from its target. */
double f(const double *restrict x, const double *restrict c, long n, long m) {
  double s = 0;
  for (long i = 0; i < n; i++) {
    double angle = 0, u = 0, v = 0;
    for (long k = 0; k < m; k++) {
      angle += x[i * m + k];
      u += cos(angle);
      v += sin(angle);
    }
    s += (u - c[2 * i]) * (u - c[2 * i]) + (v - c[2 * i + 1]) * (v - c[2 * i + 1]);
  }
  return s;
}
