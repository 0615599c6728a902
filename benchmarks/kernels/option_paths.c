#include <math.h>
#include <stdlib.h>

/* x = m volatilities; c = normal draws[n][m]; an Asian call on n paths. */
double f(const double *restrict x, const double *restrict c, long n, long m) {
  double s = 0;
  for (long p = 0; p < n; p++) {
    double price = 100, mean = 0;
    for (long t = 0; t < m; t++) {
      price *= exp(0.1 * x[t] * c[p * m + t] - 0.005 * x[t] * x[t]);
      mean += price / m;
    }
    s += fmax(mean - 100, 0);
  }
  return s / n;
}
