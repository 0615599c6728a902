// pool blocks: ez.grad(f, checkpoint=2)(x, 4)
#include <stdlib.h>
double f(double *x, long n) {
  double *u = malloc(8);
  *u = x[0];
  for (long i = 0; i < n; i++) {
    double *v = malloc(8);
    *v = *u * *u;
    free(u);
    u = v;
  }
  return *u;
}
