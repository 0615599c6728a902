#include <math.h>
#include <stdlib.h>

/* x = contacts[m][m]; n Euler steps of an SIR model with m groups, and how many were ever ill. */
double f(const double *restrict x, const double *restrict c, long n, long m) {
  double *well = malloc(m * 8), *ill = malloc(m * 8), *risk = malloc(m * 8), s = 0;
  for (long a = 0; a < m; a++) { well[a] = 0.99; ill[a] = 0.01; }
  for (long t = 0; t < n; t++) {
    for (long a = 0; a < m; a++) {
      risk[a] = 0;
      for (long b = 0; b < m; b++) risk[a] += x[a * m + b] * ill[b];
    }
    for (long a = 0; a < m; a++) {
      double fresh = 0.1 * risk[a] * well[a];
      well[a] -= fresh;
      ill[a] += fresh - 0.02 * ill[a];
    }
  }
  for (long a = 0; a < m; a++) s += 1 - well[a];
  free(well); free(ill); free(risk);
  return s;
}
