// count loops: f(x, 4)
double f(double *x, long n) {
  double s = 0;
  for (double *p = x; p != x + n; p++) s += *p;
  return s;
}
