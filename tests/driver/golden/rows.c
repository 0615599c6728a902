// rows: ez.jvp(f, (x, 4), (np.eye(16)[:2], None), width=2)
double f(double *x, long n) {
  double s = 0;
  for (long i = 0; i < n; i++) s += x[i];
  return s;
}
