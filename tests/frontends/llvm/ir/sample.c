/* The source of the clang*.ll files here. */
double sin(double), exp(double);
typedef struct { double sum, last; int count; } State;

static State step(State s, double v) { return (State){s.sum + sin(v * s.last), v, s.count + 1}; }

double f(const double *x, int n) {
    State s = {0, 1, 0};
    double squares = 0;
    for (int i = 0; i < n; i++) s = step(s, x[i]);
    for (int i = 0; i < n; i++) squares += x[i] * x[i];
    return s.sum / s.count + exp(-squares);
}
