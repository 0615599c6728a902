// inner loops: ez.grad(f)(x, 4, 8)
double f(double *x, long n, long k) {
  for (long i = 0; i < n; i++) x[k + i] = x[i] - x[i + 1];
  return x[k];
}
