// prepare: ez.grad(f)(x)
#include <stdlib.h>
double f(double *x) {
  double *t = malloc(8);
  t[0] = x[0];
  t = realloc(t, 16);
  return t[0];
}
