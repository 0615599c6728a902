/* What the routines of `blas.c` are made of: views of matrices, and five operations on them. Products and
   solves of real numbers are the engine's routines (`ir/routines.py`); the rest is loops. */
#include <cblas.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)
/* All of it dissolves into the caller, so that errors and reports name the caller's line. */
#define INLINED __attribute__((always_inline))
/* `support.py` turns each `$` into a dot. */
#define ENGINE(name) JOIN(enzbench$##name##$, ELEMENT)

_Noreturn void enzbench$bad_argument(const char *message);
#define REQUIRE(condition, message) ((condition) ? (void)0 : enzbench$bad_argument("BLAS needs " message))

/* A scale of zero wins over a NaN, since BLAS does not read what it would multiply by zero. */
__attribute__((const)) REAL ENGINE(strong_multiply)(REAL scale, REAL x);
void ENGINE(matrix_product)(long long k, long long m, long long n, REAL *, long long, long long, REAL *,
                            long long, long long, REAL *, long long, long long, REAL scale);
void ENGINE(lower_solve)(long long k, long long n, REAL *, long long, long long, REAL *, long long, long long);
void ENGINE(upper_solve)(long long k, long long n, REAL *, long long, long long, REAL *, long long, long long);

#if COMPLEX
#pragma STDC CX_LIMITED_RANGE ON
typedef REAL _Complex T;
static INLINED T conjugate(T z) { return ~z; }
static INLINED T scaled(T scale, T z) {
    REAL (*const times)(REAL, REAL) = ENGINE(strong_multiply), a = __real__ scale, b = __imag__ scale;
    return __builtin_complex(times(a, __real__ z) - times(b, __imag__ z), times(a, __imag__ z) + times(b, __real__ z));
}
#else
typedef REAL T;
static INLINED T conjugate(T x) { return x; }
static INLINED T scaled(T scale, T x) { return ENGINE(strong_multiply)(scale, x); }
#endif

typedef struct {
    T *start;
    long long rows, columns, down, across;
    bool is_conjugated;
} Matrix;

#define AT(a, i, j) (a).start[(i) * (a).down + (j) * (a).across]
#define FOR(i, count) for (long long i = 0; i < (count); i++)
#define OPERAND(a) (a).start, (a).down, (a).across

static INLINED T get(Matrix a, long long i, long long j) {
    return a.is_conjugated ? conjugate(AT(a, i, j)) : AT(a, i, j);
}

/* ---- Views */

static INLINED Matrix transposed(Matrix a) {
    return (Matrix){a.start, a.columns, a.rows, a.across, a.down, a.is_conjugated};
}

static INLINED Matrix adjoint(Matrix a) {
    a.is_conjugated = !a.is_conjugated;
    return transposed(a);
}

/* A column. With a negative step, it starts at the far end. */
static INLINED Matrix vector(const T *x, long long n, long long step) {
    return (Matrix){(T *)x + (step < 0 && n > 0 ? (1 - n) * step : 0), n, 1, step, 1};
}

/* The shape is that after `transpose`. */
static INLINED Matrix matrix(int order, int transpose, long long rows, long long columns, const T *a, int lead) {
    REQUIRE(order == CblasRowMajor || order == CblasColMajor, "CblasRowMajor or CblasColMajor as the layout");
    REQUIRE(transpose >= CblasNoTrans && transpose <= CblasConjTrans, "CblasNoTrans, CblasTrans or CblasConjTrans");
    REQUIRE(rows >= 0 && columns >= 0, "sizes that are not negative");
    bool by_rows = (order == CblasRowMajor) == (transpose == CblasNoTrans);
    REQUIRE(lead >= (by_rows ? columns : rows) || rows * columns == 0,
            "a leading dimension no less than a stored row (CblasRowMajor) or column (CblasColMajor)");
    return (Matrix){(T *)a, rows, columns, by_rows ? lead : 1, by_rows ? 1 : lead, transpose == CblasConjTrans};
}

/* On the heap, and laid out as `like` is, so that a loop over both is quick. */
static INLINED Matrix zeros(Matrix like) {
    bool by_rows = like.across == 1;
    T *start = calloc(like.rows * like.columns, sizeof(T));
    return (Matrix){start, like.rows, like.columns, by_rows ? like.columns : 1, by_rows ? 1 : like.rows};
}

typedef enum { WHOLE, LOWER, UPPER } Part;

static INLINED Part triangle(int uplo) {
    REQUIRE(uplo == CblasLower || uplo == CblasUpper, "CblasLower or CblasUpper as the triangle");
    return uplo == CblasLower ? LOWER : UPPER;
}

static INLINED Part flipped(Part part) { return part == LOWER ? UPPER : part == UPPER ? LOWER : WHOLE; }

#define FOR_EACH(i, j, a, part) \
    FOR(i, (a).rows)            \
    for (long long j = (part) == UPPER ? i : 0; j < ((part) == LOWER ? i + 1 : (a).columns); j++)

/* ---- Operations */

/* c = alpha a + beta c, within `part`. */
static INLINED void update(Matrix c, Part part, T alpha, Matrix a, T beta) {
    if (c.across != 1) c = transposed(c), a = transposed(a), part = flipped(part);
    FOR_EACH(i, j, c, part) AT(c, i, j) = scaled(alpha, get(a, i, j)) + scaled(beta, AT(c, i, j));
}

/* c += a b */
static INLINED void add_product(Matrix c, Matrix a, Matrix b) {
#if COMPLEX
    FOR(j, c.columns) FOR(k, a.columns) FOR(i, c.rows) AT(c, i, j) += get(a, i, k) * get(b, k, j);
#else
    ENGINE(matrix_product)(a.columns, c.rows, c.columns, OPERAND(c), OPERAND(a), OPERAND(b), 1);
#endif
}

/* c = alpha a b + beta c. The product is kept apart, as `alpha` may have a derivative and `c` may overlap. */
static INLINED void multiply(Matrix c, Part part, T alpha, Matrix a, Matrix b, T beta) {
    Matrix product = zeros(c);
    add_product(product, a, b);
    update(c, part, alpha, product, beta);
    free(product.start);
}

/* x = a⁻¹ x, of which only the triangle `part` is read. */
static INLINED void solve(Matrix x, Matrix a, Part part) {
#if COMPLEX
    FOR(j, x.columns) FOR(step, x.rows) {
        long long i = part == LOWER ? step : x.rows - 1 - step, first = part == LOWER ? 0 : i + 1;
        T rest = AT(x, i, j);
        FOR(k, step) rest -= get(a, i, first + k) * AT(x, first + k, j);
        AT(x, i, j) = rest / get(a, i, i);
    }
#else
    if (part == LOWER) ENGINE(lower_solve)(x.columns, x.rows, OPERAND(x), OPERAND(a));
    else ENGINE(upper_solve)(x.columns, x.rows, OPERAND(x), OPERAND(a));
#endif
}

typedef enum { TRIANGULAR, UNIT_TRIANGULAR, SELF_ADJOINT } Form;

/* On the heap, the whole of a matrix of which only `part` is stored. */
static INLINED Matrix completed(Matrix a, Part part, Form form) {
    Matrix whole = zeros(a), low = part == LOWER ? whole : transposed(whole);
    if (part == UPPER) a = transposed(a);
    FOR(i, a.rows) {
        FOR(j, i) {
            AT(low, i, j) = get(a, i, j);
            if (form == SELF_ADJOINT) AT(low, j, i) = conjugate(get(a, i, j));
        }
        AT(low, i, i) = form == UNIT_TRIANGULAR ? 1 : form == SELF_ADJOINT ? (REAL)AT(a, i, i) : get(a, i, i);
    }
    return whole;
}
