// copy a reread row: ez.grad(f)(x, 4)
double f(double *x, long n) {
  double p = 1;
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++) p *= x[j];
  x[0] = p;
  return p;
}
