// devirtualise: f(2.0, 1)
static double square(double x) { return x * x; }
static double twice(double x) { return x + x; }
double (*table[])(double) = {square, twice};
double f(double x, long k) { return table[k](x); }
