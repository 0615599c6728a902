#include <math.h>
#include <stdlib.h>

/* x = weights[10][m]; c = features[n][m]; the cross-entropy, where sample i has the label i mod 10. */
double f(const double *restrict x, const double *restrict c, long n, long m) {
  double score[10], s = 0;
  for (long i = 0; i < n; i++) {
    double total = 0;
    for (int k = 0; k < 10; k++) {
      score[k] = 0;
      for (long j = 0; j < m; j++) score[k] += x[k * m + j] * c[i * m + j];
      total += exp(score[k]);
    }
    s += log(total) - score[i % 10];
  }
  return s;
}
