// skip zeros: ez.grad(f)(x, 4)
#include <stdlib.h>
double f(double *x, long n) {
  double *t = malloc(8 * n), s = 0;
  for (long i = 0; i < n; i++) t[i] = 2 * x[i];
  for (long i = 0; i < n; i++) s += t[i];
  return s;
}
