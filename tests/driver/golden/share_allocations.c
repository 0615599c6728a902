// share allocations: ez.jit(f, checks=True)(1)
__attribute__((noinline)) static void set(double *p, long i) { p[i] = 1; }
double f(long i) {
  double local[4] = {0};
  set(local, i);
  return local[1];
}
