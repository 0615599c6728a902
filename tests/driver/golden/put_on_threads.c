// put on threads: ez.grad(f, threads=2)(x, 4)
double f(double *x, long n) {
  double s = 0;
  #pragma omp parallel for reduction(+ : s)
  for (long i = 0; i < n; i++) s += x[i] * x[0];
  return s;
}
