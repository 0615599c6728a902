// inner loops: ez.grad(f)(x, 4)
double f(double *x, long n) {
  for (long i = 0; i < n; i++) x[i] *= 2;
  return x[1];
}
