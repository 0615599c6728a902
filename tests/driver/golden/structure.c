// structure: f(x, 4)
double f(double *x, long n) {
  for (long i = 0; i < n; i++)
    if (x[i] < 0) return x[i];
  return 0;
}
