// unroll and jam: ez.grad(f)(x, 4)
#include <stdlib.h>
double f(double *x, long n) {
  double *rows = malloc(8 * n * n);
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++) rows[i * n + j] = 2 * x[j];
  return rows[n];
}
