// lower markers: f(3.0)
double __enzyme_autodiff(void *, ...);
static double square(double x) { return x * x; }
double f(double x) { return __enzyme_autodiff(square, x); }
