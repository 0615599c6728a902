// inner loops: ez.grad(f)(x, x.copy(), 4)
double f(double *x, double *y, long n) {
  for (long i = 0; i < n; i++) y[i] = x[0];
  return y[1];
}
