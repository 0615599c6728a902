#include <math.h>
#include <stdlib.h>

/* x = an m by m filter; c = an n by n image; how far filtering moves the image. */
double f(const double *restrict x, const double *restrict c, long n, long m) {
  double s = 0;
  for (long i = 0; i + m <= n; i++)
    for (long j = 0; j + m <= n; j++) {
      double y = -c[(i + m / 2) * n + j + m / 2];
      for (long a = 0; a < m; a++)
        for (long b = 0; b < m; b++) y += x[a * m + b] * c[(i + a) * n + j + b];
      s += y * y;
    }
  return s;
}
