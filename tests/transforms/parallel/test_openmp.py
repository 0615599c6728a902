"""OpenMP's constructs, each against the same program without its pragmas."""

import numpy as np
import pytest

import enzbench as ez
from tests.transforms.parallel.comparison import eagerly
from tests.transforms.parallel.races import watching

X = np.linspace(0.3, 1.4, 36)
SOURCE = """#include <math.h>
#include <omp.h>
#include <stdlib.h>

double clauses(double *x, int n) {
    double s = 0, p = 1, top = -1, scale = x[0], last = 0, z[3], sums[2] = {0, 0};
    int i, j, count = 0;
    #pragma omp parallel for private(z, j) firstprivate(scale) lastprivate(last) schedule(static, 2) \\
        reduction(+ : s, count, sums[:2]) reduction(* : p) reduction(max : top) if (n > 3)
    for (i = 0; i < n; i++) {
        for (j = 0; j < 3; j++) z[j] = x[(i + j) % n] * scale;
        s += z[i % 3], p *= x[i], count += x[i] > 1, sums[i % 2] += x[i], last = z[0];
        top = sin(3 * x[i]) > top ? sin(3 * x[i]) : top;
    }
    return s * p + top * count + last + sums[0] * sums[1];
}

double collapsed(double *x, int n) {
    double y[36], s = 0;
    #pragma omp parallel num_threads(3)
    {
        double *own = malloc(n * sizeof(double)), mine = 0;
        #pragma omp for collapse(2) schedule(guided)
        for (int i = 0; i < n / 6; i++)
            for (int j = 0; j < 6; j++) y[6 * i + j] = x[i] * x[6 * i + j];
        #pragma omp for nowait
        for (int i = 0; i < n; i++) {
            #pragma omp simd
            for (int j = 0; j < n; j++) own[j] = y[j] * y[i];
            mine += own[(7 * i) % n];
        }
        #pragma omp critical
        s += mine;
        free(own);
    }
    return s;
}

double guarded(double *x, int n) {
    double bins[4] = {0}, s = 0;
    #pragma omp parallel for
    for (int i = 0; i < n; i++) {
        #pragma omp atomic
        bins[i * i % 4] += x[i] * x[i];
        #pragma omp critical
        s += sin(x[i]);
    }
    return s * bins[0] + bins[1];
}

static void relax(double *to, const double *from, int n) {
    #pragma omp for schedule(dynamic)
    for (int i = 0; i < n; i++) to[i] = sin(from[(i + 1) % n]) + 0.5 * from[i];
}

double by_member(double *x, int n) {
    double u[36], v[36], parts[16] = {0}, s = 0, top = 0;
    #pragma omp parallel
    {
        int me = omp_get_thread_num(), size = omp_get_num_threads();
        double mine[2] = {0, 0};
        for (int i = me; i < n; i += size) u[i] = x[i];
        #pragma omp barrier
        for (int t = 0; t < n / 12; t++) relax(v, u, n), relax(u, v, n);
        for (int i = me; i < n; i += size) mine[i % 2] += u[i] * u[i];
        #pragma omp barrier
        parts[me] = mine[0] + 2 * mine[1];
        #pragma omp barrier
        #pragma omp single
        for (int k = 0; k < size; k++) s += parts[k];
        #pragma omp for reduction(+ : s)
        for (int i = 0; i < n; i++) s += u[i];
        for (int i = me; i < n; i += size) {
            #pragma omp critical
            if (u[i] > top) top = u[i];
        }
    }
    return s * top;
}

double windows(double *x, long step) {
    double s = 0;
    #pragma omp parallel for reduction(+ : s)
    for (long i = 0; i < 10; i++) s += x[i * step] * x[i * step + 2];
    return s;
}

__attribute__((noinline)) static void fill(double *to, double *x, int i) { to[0] = x[i] * x[i]; }

double scratch_in_a_callee(double *x, int n) {
    double s = 0, scratch[1];
    #pragma omp parallel for reduction(+ : s)
    for (int i = 0; i < n; i++) fill(scratch, x, i), s += scratch[0];
    return s;
}

int owners(int *owner, int n) {
    int size = 0;
    #pragma omp parallel for schedule(static, 2)
    for (int i = 0; i < n; i++) owner[i] = omp_get_thread_num();
    #pragma omp parallel num_threads(n / 2)
    #pragma omp master
    size = omp_get_num_threads();
    return 100 * size + 10 * omp_get_max_threads() + omp_in_parallel() + omp_get_thread_num();
}
"""


@pytest.fixture(autouse=True)
def small_loops_are_shared_out(monkeypatch):
    with eagerly():
        yield


@pytest.fixture(scope="module")
def programs():
    serial = SOURCE.replace("\\\n", "").replace("#pragma", "//")
    return ez.compile(SOURCE, "c", threads=3), ez.compile(serial, "c")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["clauses", "collapsed", "guarded", "by_member"])
def test_a_construct_runs_on_threads_and_has_the_serial_derivative(programs, name):
    f, serial = (getattr(program, name) for program in programs)
    value, gradient = ez.value_and_grad(serial)(X, 36)
    with watching() as watcher:
        np.testing.assert_allclose(ez.grad(f)(X, 36), gradient, rtol=1e-10)
        assert ez.jvp(f, (X, 36), (X, None)) == pytest.approx((value, gradient @ X), rel=1e-10)
    assert watcher.most_shares >= 3
    assert not watcher.races
    assert f(X, 36) == pytest.approx(value, rel=1e-12)


def test_rows_of_a_length_known_only_at_run_time_are_tested_for_overlap(programs):
    with watching() as watcher:
        for step, shares in [(2, 1), (3, 3)]:
            got, expected = (ez.grad(program.windows)(X, step) for program in programs)
            np.testing.assert_allclose(got, expected)
            assert (watcher.most_shares, watcher.races) == (shares, set())


def test_scratch_that_should_have_been_private_keeps_the_loop_on_one_thread(programs):
    with pytest.warns(ez.EnzymeWarning, match="`scratch` as scratch"):
        np.testing.assert_allclose(ez.grad(programs[0].scratch_in_a_callee)(X, 36), 2 * X)


def test_the_library_tells_each_member_its_place(programs):
    owner = np.zeros(10, np.int32)
    assert programs[0].owners(owner, 10) == 530
    assert owner.tolist() == [0, 0, 1, 1, 2, 2, 0, 0, 1, 1]


def test_cpp_with_a_team_size_that_is_set_at_run_time():
    source = """#include <omp.h>
    #include <vector>
    double f(const double *x, int n) {
        omp_set_num_threads(4);
        std::vector<double> parts(omp_get_max_threads());
        #pragma omp parallel for
        for (int i = 0; i < n; i++) parts[omp_get_thread_num()] += x[i] * x[i];
        return parts[3];
    }"""
    gradient = ez.grad(ez.compile(source, "cpp", opt=0).f)(X, 36)
    np.testing.assert_allclose(gradient, 2 * X * (np.arange(36) >= 27))


@pytest.mark.parametrize(
    ("pragma", "body", "warning"),
    [
        ("parallel for ordered", "s = 0.5 * s + x[i];", "line 3: OpenMP's `ordered` is not supported"),
        ("taskloop", "s = 0.5 * s + x[i];", "`taskloop` is not supported"),
        ("parallel for", "{ s = 0.5 * s + x[i]; if (s > 99) break; }", "not valid OpenMP"),
        ("parallel for", "s = 0.5 * s + x[i];", "one thread: a value passes"),
        ("parallel for", "s = x[i] = (i ? 0.5 * x[i - 1] : 0) + x[i];", "runs on one thread"),
    ],
)
def test_what_cannot_run_on_threads_warns_and_is_still_right(pragma, body, warning):
    source = f"""double f(double *x, int n) {{
        double s = 0;
        #pragma omp {pragma}
        for (int i = 0; i < n; i++) {body}
        return s;
    }}"""
    with pytest.warns(ez.EnzymeWarning, match=warning):
        gradient = ez.grad(ez.compile(source, "c", threads=3).f)(X, 36)
    np.testing.assert_allclose(gradient, 0.5 ** np.arange(36)[::-1])
