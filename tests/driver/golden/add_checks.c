// add checks: ez.jit(f, checks=True)(x, 8, 2)
double f(double *x, unsigned long i, unsigned long k) { return x[i / k]; }
