// locate extremum: ez.grad(f)(x, 4)
#include <math.h>
double f(double *x, long n) {
  double top = 0;
  for (long i = 0; i < n; i++) top = fmax(top, x[i]);
  return top;
}
