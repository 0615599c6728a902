// hoist checks: ez.jit(f, checks=True)(x, 4)
void f(double *x, long n) {
  for (long i = 0; i < n; i++) x[2 * i] = 0;
}
