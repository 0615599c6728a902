"""The ten kernels as Python loops. Each takes the same `(x, c, n, m)` as its C version."""

import math

import numpy as np


def sin2(x, c, n, m):
    s = 0.0
    for i in range(n):
        s += math.sin(x[i]) ** 2
    return s


def logsumexp(x, c, n, m):
    largest = x[0]
    for i in range(1, n):
        largest = max(largest, x[i])
    s = 0.0
    for i in range(n):
        s += math.exp(x[i] - largest)
    return largest + math.log(s)


def rosenbrock(x, c, n, m):
    s = 0.0
    for i in range(n - 1):
        a, b = x[i + 1] - x[i] * x[i], 1 - x[i]
        s += 100 * a * a + b * b
    return s


def rates(p, u, v):
    return p[2] * u - p[3] * u * v, p[5] * u * v - p[4] * v


def rk4(x, c, n, m):
    u, v, h = x[0], x[1], 10 / n
    for _ in range(n):
        a1, b1 = rates(x, u, v)
        a2, b2 = rates(x, u + h / 2 * a1, v + h / 2 * b1)
        a3, b3 = rates(x, u + h / 2 * a2, v + h / 2 * b2)
        a4, b4 = rates(x, u + h * a3, v + h * b3)
        u += h / 6 * (a1 + 2 * a2 + 2 * a3 + a4)
        v += h / 6 * (b1 + 2 * b2 + 2 * b3 + b4)
    return u * u + v * v


def diffuse(x, r, n, m):
    u, v = np.empty(n), np.empty(n)
    for i in range(n):
        u[i] = v[i] = x[i]
    for _ in range(m):
        for i in range(1, n - 1):
            v[i] = u[i] + r * (u[i - 1] - 2 * u[i] + u[i + 1])
        u, v = v, u
    s = 0.0
    for i in range(n):
        s += u[i] * u[i]
    return s


def heat(x, c, n, m):
    return diffuse(x, x[n], n, m)


def heat_linear(x, c, n, m):
    return diffuse(x, 0.2, n, m)


def nbody(x, c, n, m):
    s = 0.0
    for i in range(n):
        for j in range(i + 1, n):
            a, b, d = x[i] - x[j], x[n + i] - x[n + j], x[2 * n + i] - x[2 * n + j]
            s -= c[i] * c[j] / math.sqrt(a * a + b * b + d * d + 1e-2)
    return s


def matmul(x, c, n, m):
    A, B, C = x[: n * n].reshape(n, n), x[n * n :].reshape(n, n), np.zeros((n, n))
    for i in range(n):
        for k in range(n):
            for j in range(n):
                C[i, j] += A[i, k] * B[k, j]
    s = 0.0
    for value in C.ravel():
        s += value * value
    return s


def gmm(x, c, n, m):
    K, D = m, int(c[0])
    T = D * (D - 1) // 2
    alpha, mu, q, lower, points = x[:K], x[K:], x[K + K * D :], x[K + 2 * K * D :], c[1:]
    e, sq, z, t = np.empty(K * D), np.zeros(K), np.empty(D), np.empty(K)
    for k in range(K):
        for j in range(D):
            e[k * D + j] = math.exp(q[k * D + j])
            sq[k] += q[k * D + j]
    s = 0.0
    for i in range(n):
        for k in range(K):
            r = 0.0
            for j in range(D):
                z[j] = points[i * D + j] - mu[k * D + j]
            for j in range(D):
                y = e[k * D + j] * z[j]
                for a in range(j):
                    y += lower[k * T + j * (j - 1) // 2 + a] * z[a]
                r += y * y
            t[k] = alpha[k] + sq[k] - 0.5 * r
        s += logsumexp(t, c, K, 0)
    return s - n * logsumexp(alpha, c, K, 0)


def taylor(x, c, n, m):
    s = 0.0
    for i in range(n):
        p, k = x[i], 1
        while abs(p) > 1e-12:
            s += p / k
            p *= x[i]
            k += 1
    return s
