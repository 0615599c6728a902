// scalarise: f(x)
typedef double pair __attribute__((vector_size(16), aligned(8)));
void f(double *x) { *(pair *)x *= *(pair *)(x + 2); }
