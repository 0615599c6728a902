// negate a difference: ez.value_and_grad(f)(x, 4)
double f(double *x, long n) {
  double s = 1;
  for (long i = 0; i < n; i++) s -= x[i];
  return s;
}
