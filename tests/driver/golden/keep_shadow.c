// keep shadow: ez.grad(f)(x, 4)
double f(double *x, long n) {
  x[n] += x[0];
  return x[1];
}
