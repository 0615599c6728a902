// unroll: ez.grad(f)(x, 4)
double f(double *x, long n) {
  double s = 0;
  for (long i = 0; i < n; i++)
    for (long k = 0; k < 2; k++) s += x[2 * i + k] * x[k];
  return s;
}
