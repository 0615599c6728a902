/* The common routines of BLAS, under CBLAS's names and under Fortran's, which Eigen calls.

   This file is compiled once for each type: REAL, or its complex type if COMPLEX. LETTER is BLAS's letter for
   that, and ELEMENT the engine's name for REAL. Complex numbers have only Fortran's names. */
#include "matrices.h"

#define FORTRAN(name) INLINED JOIN(LETTER, name##_)
#if COMPLEX
#define CBLAS(name) name
#define PUBLIC static INLINED
#else
#define CBLAS(name) JOIN(JOIN(cblas_, LETTER), name)
#define PUBLIC INLINED
#endif
#define X(i) AT(vector(x, n, x_step), i, 0)
#define Y(i) AT(vector(y, n, y_step), i, 0)

/* ---- Vectors */

PUBLIC void CBLAS(axpy)(int n, T alpha, const T *x, int x_step, T *y, int y_step) {
    FOR(i, n) Y(i) += scaled(alpha, X(i));
}

PUBLIC void CBLAS(scal)(int n, T alpha, T *x, int x_step) {
    FOR(i, x_step > 0 ? n : 0) X(i) *= alpha;
}

PUBLIC void CBLAS(copy)(int n, const T *x, int x_step, T *y, int y_step) { FOR(i, n) Y(i) = X(i); }

#if !COMPLEX
PUBLIC void CBLAS(axpby)(int n, T alpha, const T *x, int x_step, T beta, T *y, int y_step) {
    FOR(i, n) Y(i) = scaled(alpha, X(i)) + scaled(beta, Y(i));
}

PUBLIC void CBLAS(swap)(int n, T *x, int x_step, T *y, int y_step) {
    FOR(i, n) {
        T old = X(i);
        X(i) = Y(i), Y(i) = old;
    }
}

PUBLIC void CBLAS(rot)(int n, T *x, int x_step, T *y, int y_step, T cosine, T sine) {
    FOR(i, n) {
        T a = X(i), b = Y(i);
        X(i) = cosine * a + sine * b, Y(i) = cosine * b - sine * a;
    }
}

PUBLIC T CBLAS(dot)(int n, const T *x, int x_step, const T *y, int y_step) {
    T sum = 0;
    FOR(i, n) sum += X(i) * Y(i);
    return sum;
}

PUBLIC T CBLAS(asum)(int n, const T *x, int x_step) {
    T sum = 0;
    FOR(i, x_step > 0 ? n : 0) sum += __builtin_elementwise_abs(X(i));
    return sum;
}

PUBLIC size_t JOIN(JOIN(cblas_i, LETTER), amax)(int n, const T *x, int x_step) {
    long long best = 0;
    FOR(i, x_step > 0 ? n : 0) if (fabs(X(i)) > fabs(X(best))) best = i;
    return best;
}

/* The squares must neither overflow nor vanish. A power of two changes no digit. */
PUBLIC T CBLAS(nrm2)(int n, const T *x, int x_step) {
    double largest = 0, sum = 0;
    FOR(i, n) if (fabs(X(i)) > largest) largest = fabs(X(i));
    double unit = largest > 0x1p+450 ? 0x1p+600 : largest < 0x1p-450 && largest > 0 ? 0x1p-600 : 1;
    double inverse = 1 / unit;
    FOR(i, n) sum += (X(i) * inverse) * (X(i) * inverse);
    return sqrt(sum) * unit;
}
#endif

/* ---- Matrices */

static INLINED Matrix plain(int order, long long rows, long long columns, const T *a, int lead) {
    return matrix(order, CblasNoTrans, rows, columns, a, lead);
}

static INLINED bool is_left(int side) {
    REQUIRE(side == CblasLeft || side == CblasRight, "CblasLeft or CblasRight as the side");
    return side == CblasLeft;
}

/* A vector that goes with a matrix. */
static INLINED Matrix column(const T *x, long long n, int step) {
    REQUIRE(step != 0, "a step between a vector's elements that is not zero");
    return vector(x, n, step);
}

PUBLIC void CBLAS(gemm)(CBLAS_ORDER order, CBLAS_TRANSPOSE a_how, CBLAS_TRANSPOSE b_how, int m, int n, int k,
                        T alpha, const T *a, int a_lead, const T *b, int b_lead, T beta, T *c, int c_lead) {
    Matrix left = matrix(order, a_how, m, k, a, a_lead), right = matrix(order, b_how, k, n, b, b_lead);
    multiply(plain(order, m, n, c, c_lead), WHOLE, alpha, left, right, beta);
}

PUBLIC void CBLAS(gemv)(CBLAS_ORDER order, CBLAS_TRANSPOSE how, int m, int n, T alpha, const T *a, int lead,
                        const T *x, int x_step, T beta, T *y, int y_step) {
    Matrix left = matrix(order, how, how == CblasNoTrans ? m : n, how == CblasNoTrans ? n : m, a, lead);
    if (m == 0 || n == 0) return;
    multiply(column(y, left.rows, y_step), WHOLE, alpha, left, column(x, left.columns, x_step), beta);
}

/* For complex numbers, this and the next two are `hemm`, `hemv` and `herk`. */
PUBLIC void CBLAS(symm)(CBLAS_ORDER order, CBLAS_SIDE side, CBLAS_UPLO uplo, int m, int n, T alpha, const T *a,
                        int a_lead, const T *b, int b_lead, T beta, T *c, int c_lead) {
    bool left = is_left(side);
    Matrix whole = completed(plain(order, left ? m : n, left ? m : n, a, a_lead), triangle(uplo), SELF_ADJOINT);
    Matrix other = plain(order, m, n, b, b_lead);
    multiply(plain(order, m, n, c, c_lead), WHOLE, alpha, left ? whole : other, left ? other : whole, beta);
    free(whole.start);
}

PUBLIC void CBLAS(symv)(CBLAS_ORDER order, CBLAS_UPLO uplo, int n, T alpha, const T *a, int lead, const T *x,
                        int x_step, T beta, T *y, int y_step) {
    Matrix whole = completed(plain(order, n, n, a, lead), triangle(uplo), SELF_ADJOINT);
    multiply(column(y, n, y_step), WHOLE, alpha, whole, column(x, n, x_step), beta);
    free(whole.start);
}

PUBLIC void CBLAS(syrk)(CBLAS_ORDER order, CBLAS_UPLO uplo, CBLAS_TRANSPOSE how, int n, int k, T alpha,
                        const T *a, int a_lead, T beta, T *c, int c_lead) {
    Matrix left = matrix(order, how, n, k, a, a_lead);
    multiply(plain(order, n, n, c, c_lead), triangle(uplo), alpha, left, adjoint(left), beta);
}

/* b = alpha a b, or alpha a⁻¹ b, for a triangular `a`. From the right, everything is transposed. */
static INLINED void apply_triangle(bool inverts, int order, int side, int uplo, int how, int diagonal, T alpha,
                                   const T *a, int lead, Matrix b) {
    REQUIRE(diagonal == CblasUnit || diagonal == CblasNonUnit, "CblasUnit or CblasNonUnit as the diagonal");
    long long n = is_left(side) ? b.rows : b.columns;
    Matrix stored = matrix(order, how, n, n, a, lead);
    Part part = how == CblasNoTrans ? triangle(uplo) : flipped(triangle(uplo));
    if (!is_left(side)) stored = transposed(stored), b = transposed(b), part = flipped(part);
    bool copies = !inverts || diagonal == CblasUnit;
    if (copies) stored = completed(stored, part, diagonal == CblasUnit ? UNIT_TRIANGULAR : TRIANGULAR);
    Matrix result = zeros(b);
    if (inverts) {
        update(result, WHOLE, 1, b, 0);
        solve(result, stored, part);
    } else {
        add_product(result, stored, b);
    }
    update(b, WHOLE, alpha, result, 0);
    free(result.start);
    if (copies) free(stored.start);
}

#define TRIANGULAR_ROUTINES(for_matrix, for_vector, inverts)                                                   \
    PUBLIC void CBLAS(for_matrix)(CBLAS_ORDER order, CBLAS_SIDE side, CBLAS_UPLO uplo, CBLAS_TRANSPOSE how,    \
                                  CBLAS_DIAG diagonal, int m, int n, T alpha, const T *a, int a_lead, T *b,    \
                                  int b_lead) {                                                                \
        Matrix other = plain(order, m, n, b, b_lead);                                                          \
        apply_triangle(inverts, order, side, uplo, how, diagonal, alpha, a, a_lead, other);                    \
    }                                                                                                          \
    PUBLIC void CBLAS(for_vector)(CBLAS_ORDER order, CBLAS_UPLO uplo, CBLAS_TRANSPOSE how, CBLAS_DIAG diagonal, \
                                  int n, const T *a, int lead, T *x, int x_step) {                             \
        apply_triangle(inverts, order, CblasLeft, uplo, how, diagonal, 1, a, lead, column(x, n, x_step));      \
    }
TRIANGULAR_ROUTINES(trmm, trmv, false)
TRIANGULAR_ROUTINES(trsm, trsv, true)

#if !COMPLEX
/* c += alpha x yᵀ. A routine would gain nothing. */
static INLINED void add_outer(Matrix c, Part part, T alpha, Matrix x, Matrix y) {
    FOR_EACH(i, j, c, part) AT(c, i, j) += scaled(alpha, AT(x, i, 0) * AT(y, j, 0));
}

PUBLIC void CBLAS(ger)(CBLAS_ORDER order, int m, int n, T alpha, const T *x, int x_step, const T *y, int y_step,
                       T *a, int lead) {
    add_outer(plain(order, m, n, a, lead), WHOLE, alpha, column(x, m, x_step), column(y, n, y_step));
}

PUBLIC void CBLAS(syr)(CBLAS_ORDER order, CBLAS_UPLO uplo, int n, T alpha, const T *x, int x_step, T *a, int lead) {
    add_outer(plain(order, n, n, a, lead), triangle(uplo), alpha, column(x, n, x_step), column(x, n, x_step));
}

PUBLIC void CBLAS(syr2)(CBLAS_ORDER order, CBLAS_UPLO uplo, int n, T alpha, const T *x, int x_step, const T *y,
                        int y_step, T *a, int lead) {
    add_outer(plain(order, n, n, a, lead), triangle(uplo), alpha, column(x, n, x_step), column(y, n, y_step));
    add_outer(plain(order, n, n, a, lead), triangle(uplo), alpha, column(y, n, y_step), column(x, n, x_step));
}

PUBLIC void CBLAS(syr2k)(CBLAS_ORDER order, CBLAS_UPLO uplo, CBLAS_TRANSPOSE how, int n, int k, T alpha,
                         const T *a, int a_lead, const T *b, int b_lead, T beta, T *c, int c_lead) {
    Matrix left = matrix(order, how, n, k, a, a_lead), right = matrix(order, how, n, k, b, b_lead);
    multiply(plain(order, n, n, c, c_lead), triangle(uplo), alpha, left, transposed(right), beta);
    multiply(plain(order, n, n, c, c_lead), triangle(uplo), alpha, right, transposed(left), 1);
}
#endif

/* ---- Fortran's names. Everything is passed by address, a choice is a letter, and matrices lie by columns.
   Headers disagree on whether a subroutine returns an int. */

typedef const int *Int;
typedef const T *In;
typedef const char *Letter;

static INLINED int chosen(Letter given, char first, char second, char third, int value) {
    char letter = *given & ~32;
    return letter == first ? value : letter == second ? value + 1 : letter == third ? value + 2 : 0;
}
#define HOW(letter) chosen(letter, 'N', 'T', 'C', CblasNoTrans)
#define UPLO(letter) chosen(letter, 'U', 'L', 'L', CblasUpper)
#define SIDE(letter) chosen(letter, 'L', 'R', 'R', CblasLeft)
#define DIAG(letter) chosen(letter, 'N', 'U', 'U', CblasNonUnit)
#if COMPLEX
#define SELF_ADJOINT(name) FORTRAN(he##name)
#else
#define SELF_ADJOINT(name) FORTRAN(sy##name)
T FORTRAN(dot)(Int n, In x, Int x_step, In y, Int y_step) { return CBLAS(dot)(*n, x, *x_step, y, *y_step); }
T FORTRAN(nrm2)(Int n, In x, Int x_step) { return CBLAS(nrm2)(*n, x, *x_step); }
int FORTRAN(ger)(Int m, Int n, In alpha, In x, Int x_step, In y, Int y_step, T *a, Int lead) {
    return CBLAS(ger)(CblasColMajor, *m, *n, *alpha, x, *x_step, y, *y_step, a, *lead), 0;
}
#endif

int FORTRAN(axpy)(Int n, In alpha, In x, Int x_step, T *y, Int y_step) {
    return CBLAS(axpy)(*n, *alpha, x, *x_step, y, *y_step), 0;
}
int FORTRAN(scal)(Int n, In alpha, T *x, Int x_step) { return CBLAS(scal)(*n, *alpha, x, *x_step), 0; }
int FORTRAN(copy)(Int n, In x, Int x_step, T *y, Int y_step) { return CBLAS(copy)(*n, x, *x_step, y, *y_step), 0; }
int FORTRAN(gemv)(Letter how, Int m, Int n, In alpha, In a, Int lead, In x, Int x_step, In beta, T *y, Int y_step) {
    return CBLAS(gemv)(CblasColMajor, HOW(how), *m, *n, *alpha, a, *lead, x, *x_step, *beta, y, *y_step), 0;
}
int SELF_ADJOINT(mv)(Letter uplo, Int n, In alpha, In a, Int lead, In x, Int x_step, In beta, T *y, Int y_step) {
    return CBLAS(symv)(CblasColMajor, UPLO(uplo), *n, *alpha, a, *lead, x, *x_step, *beta, y, *y_step), 0;
}
int FORTRAN(gemm)(Letter a_how, Letter b_how, Int m, Int n, Int k, In alpha, In a, Int a_lead, In b, Int b_lead,
                  In beta, T *c, Int c_lead) {
    CBLAS(gemm)(CblasColMajor, HOW(a_how), HOW(b_how), *m, *n, *k, *alpha, a, *a_lead, b, *b_lead, *beta, c, *c_lead);
    return 0;
}
int SELF_ADJOINT(mm)(Letter side, Letter uplo, Int m, Int n, In alpha, In a, Int a_lead, In b, Int b_lead, In beta,
                     T *c, Int c_lead) {
    CBLAS(symm)(CblasColMajor, SIDE(side), UPLO(uplo), *m, *n, *alpha, a, *a_lead, b, *b_lead, *beta, c, *c_lead);
    return 0;
}
int SELF_ADJOINT(rk)(Letter uplo, Letter how, Int n, Int k, const REAL *alpha, In a, Int a_lead, const REAL *beta,
                     T *c, Int c_lead) {
    return CBLAS(syrk)(CblasColMajor, UPLO(uplo), HOW(how), *n, *k, *alpha, a, *a_lead, *beta, c, *c_lead), 0;
}

#define FORTRAN_TRIANGULAR(for_matrix, for_vector)                                                             \
    int FORTRAN(for_matrix)(Letter side, Letter uplo, Letter how, Letter diagonal, Int m, Int n, In alpha,     \
                            In a, Int a_lead, T *b, Int b_lead) {                                              \
        CBLAS(for_matrix)(CblasColMajor, SIDE(side), UPLO(uplo), HOW(how), DIAG(diagonal), *m, *n, *alpha, a,  \
                          *a_lead, b, *b_lead);                                                                \
        return 0;                                                                                              \
    }                                                                                                          \
    int FORTRAN(for_vector)(Letter uplo, Letter how, Letter diagonal, Int n, In a, Int lead, T *x, Int step) { \
        return CBLAS(for_vector)(CblasColMajor, UPLO(uplo), HOW(how), DIAG(diagonal), *n, a, *lead, x, *step), 0; \
    }
FORTRAN_TRIANGULAR(trmm, trmv)
FORTRAN_TRIANGULAR(trsm, trsv)
