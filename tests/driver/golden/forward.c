// differentiate: ez.jvp(f, (x, 4), (x, None))
double f(double *x, long n) {
  double p = 1;
  for (long i = 0; i < n; i++) p *= x[i];
  return p;
}
