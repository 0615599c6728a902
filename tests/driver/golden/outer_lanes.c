// outer lanes: ez.grad(f)(x, 4)
double f(double *x, long n) {
  double s = 0;
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++)
      for (long k = 0; k < j; k++) s += x[i + k];
  return s;
}
