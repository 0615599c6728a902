// differentiate: ez.grad(f)(x, 4)
double f(double *x, long n) {
  double p = 1;
  for (long i = 0; i < n; i++) p *= x[i];
  return p;
}
