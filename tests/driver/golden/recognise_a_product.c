// recognise a product: ez.grad(f)(x, 4)
double f(double *x, long n) {
  double t = 0;
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++) {
      double s = 0;
      for (long k = 0; k < n; k++) s += x[i * n + k] * x[k * n + j];
      t += s * s;
    }
  return t;
}
