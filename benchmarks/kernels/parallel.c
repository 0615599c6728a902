#include <math.h>
#include <stdlib.h>

/* nbody.c, gmm.c and matmul.c with their outer loops made parallel, and a stencil in two dimensions. */

double nbody(const double *restrict x, const double *restrict c, long n, long m) {
  double s = 0;
  #pragma omp parallel for schedule(dynamic) reduction(+ : s)
  for (long i = 0; i < n; i++)
    for (long j = i + 1; j < n; j++) {
      double a = x[i] - x[j], b = x[n + i] - x[n + j], d = x[2 * n + i] - x[2 * n + j];
      s -= c[i] * c[j] / sqrt(a * a + b * b + d * d + 1e-2);
    }
  return s;
}

static inline double lse(const double *v, long k) {
  double mx = v[0], s = 0;
  for (long i = 1; i < k; i++) mx = fmax(mx, v[i]);
  for (long i = 0; i < k; i++) s += exp(v[i] - mx);
  return mx + log(s);
}

double gmm(const double *restrict x, const double *restrict c, long n, long m) {
  long K = m, D = (long)c[0], T = D * (D - 1) / 2;
  const double *al = x, *mu = al + K, *q = mu + K * D, *l = q + K * D, *p = c + 1;
  double *e = malloc(K * D * 8), *sq = malloc(K * 8), s = 0;
  for (long k = 0; k < K; k++) {
    sq[k] = 0;
    for (long j = 0; j < D; j++) { e[k * D + j] = exp(q[k * D + j]); sq[k] += q[k * D + j]; }
  }
  #pragma omp parallel
  {
    double *z = malloc(D * 8), *t = malloc(K * 8);
    #pragma omp for reduction(+ : s)
    for (long i = 0; i < n; i++) {
      for (long k = 0; k < K; k++) {
        double r = 0;
        for (long j = 0; j < D; j++) z[j] = p[i * D + j] - mu[k * D + j];
        for (long j = 0; j < D; j++) {
          double y = e[k * D + j] * z[j];
          for (long a = 0; a < j; a++) y += l[k * T + j * (j - 1) / 2 + a] * z[a];
          r += y * y;
        }
        t[k] = al[k] + sq[k] - 0.5 * r;
      }
      s += lse(t, K);
    }
    free(z); free(t);
  }
  free(e); free(sq);
  return s - n * lse(al, K);
}

double matmul(const double *restrict x, const double *restrict c, long n, long m) {
  const double *A = x, *B = x + n * n;
  double *C = malloc(n * n * sizeof *C), s = 0;
  for (long i = 0; i < n * n; i++) C[i] = 0;
  #pragma omp parallel for
  for (long i = 0; i < n; i++)
    for (long k = 0; k < n; k++)
      for (long j = 0; j < n; j++) C[i * n + j] += A[i * n + k] * B[k * n + j];
  for (long i = 0; i < n * n; i++) s += C[i] * C[i];
  free(C);
  return s;
}

/* m steps of a reaction and diffusion on an n by n grid. */
double stencil(const double *restrict x, const double *restrict c, long n, long m) {
  double *u = malloc(n * n * 8), *v = malloc(n * n * 8), s = 0;
  for (long i = 0; i < n * n; i++) u[i] = v[i] = x[i];
  for (long t = 0; t < m; t++) {
    #pragma omp parallel for
    for (long i = 1; i < n - 1; i++)
      for (long j = 1; j < n - 1; j++) {
        double here = u[i * n + j];
        double around = u[(i - 1) * n + j] + u[(i + 1) * n + j] + u[i * n + j - 1] + u[i * n + j + 1];
        v[i * n + j] = here + 0.2 * (around - 4 * here) - 0.01 * here * here * here;
      }
    double *old = u; u = v; v = old;
  }
  for (long i = 0; i < n * n; i++) s += u[i] * u[i];
  free(u); free(v);
  return s;
}
