// batch: ez.batch(f, width=4)(x)
double f(double x) {
  while (x < 1) x *= 2;
  return x;
}
