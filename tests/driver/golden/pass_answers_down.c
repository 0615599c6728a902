// pass answers down: ez.jit(f, checks=True)(x, 4)
__attribute__((noinline)) static void clear(double *p) { *p = 0; }
void f(double *x, long n) {
  for (long i = 0; i < n; i++) clear(x + i);
}
