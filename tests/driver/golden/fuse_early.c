// differentiate: ez.value_and_grad(f)(x, 4)
#include <math.h>
double f(double *x, long n) {
  double s = 0;
  for (long i = 0; i < n; i++) s += exp(x[i]);
  return s / n;
}
