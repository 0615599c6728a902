// lay out tangents: ez.jvp(f, (x, 4), (np.eye(16)[:2], None), width=2)
double f(double *x, long n) {
  double s = 0;
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++) s += x[i] * x[j];
  return s;
}
