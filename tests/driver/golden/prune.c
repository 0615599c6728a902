// prune: ez.grad(f)(x, 4)
double f(double *x, long n) {
  double s = 0;
  for (long i = 0; i < n; i++) s += x[i] - x[i + 1];
  return s;
}
