// read parallel loops: f(x, 4)
double f(double *x, long n) {
  #pragma omp parallel for
  for (long i = 0; i < n; i++) x[i / 2] += 1;
  return x[0];
}
