/* The routines of CBLAS that a cell can call, for float and double. `c_support/blas.c` defines them. */
#ifndef CBLAS_H
#define CBLAS_H
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum CBLAS_ORDER { CblasRowMajor = 101, CblasColMajor } CBLAS_ORDER;
typedef enum CBLAS_TRANSPOSE { CblasNoTrans = 111, CblasTrans, CblasConjTrans } CBLAS_TRANSPOSE;
typedef enum CBLAS_UPLO { CblasUpper = 121, CblasLower } CBLAS_UPLO;
typedef enum CBLAS_DIAG { CblasNonUnit = 131, CblasUnit } CBLAS_DIAG;
typedef enum CBLAS_SIDE { CblasLeft = 141, CblasRight } CBLAS_SIDE;
typedef int blasint;
#define CBLAS_LAYOUT CBLAS_ORDER
#define CBLAS_INDEX size_t
#define CBLAS_INT int

/* The parameters have no names, since a user's macro may be called N. */
#define ENZBENCH_CBLAS(p, T)                                                                                   \
    T cblas_##p##dot(int, const T *, int, const T *, int);                                                     \
    T cblas_##p##nrm2(int, const T *, int);                                                                    \
    T cblas_##p##asum(int, const T *, int);                                                                    \
    size_t cblas_i##p##amax(int, const T *, int);                                                              \
    void cblas_##p##copy(int, const T *, int, T *, int);                                                       \
    void cblas_##p##swap(int, T *, int, T *, int);                                                             \
    void cblas_##p##scal(int, T, T *, int);                                                                    \
    void cblas_##p##axpy(int, T, const T *, int, T *, int);                                                    \
    void cblas_##p##axpby(int, T, const T *, int, T, T *, int);                                                \
    void cblas_##p##rot(int, T *, int, T *, int, T, T);                                                        \
    void cblas_##p##gemv(CBLAS_ORDER, CBLAS_TRANSPOSE, int, int, T, const T *, int, const T *, int, T, T *,    \
                         int);                                                                                 \
    void cblas_##p##symv(CBLAS_ORDER, CBLAS_UPLO, int, T, const T *, int, const T *, int, T, T *, int);        \
    void cblas_##p##trmv(CBLAS_ORDER, CBLAS_UPLO, CBLAS_TRANSPOSE, CBLAS_DIAG, int, const T *, int, T *, int); \
    void cblas_##p##trsv(CBLAS_ORDER, CBLAS_UPLO, CBLAS_TRANSPOSE, CBLAS_DIAG, int, const T *, int, T *, int); \
    void cblas_##p##ger(CBLAS_ORDER, int, int, T, const T *, int, const T *, int, T *, int);                   \
    void cblas_##p##syr(CBLAS_ORDER, CBLAS_UPLO, int, T, const T *, int, T *, int);                            \
    void cblas_##p##syr2(CBLAS_ORDER, CBLAS_UPLO, int, T, const T *, int, const T *, int, T *, int);           \
    void cblas_##p##gemm(CBLAS_ORDER, CBLAS_TRANSPOSE, CBLAS_TRANSPOSE, int, int, int, T, const T *, int,      \
                         const T *, int, T, T *, int);                                                         \
    void cblas_##p##symm(CBLAS_ORDER, CBLAS_SIDE, CBLAS_UPLO, int, int, T, const T *, int, const T *, int, T,  \
                         T *, int);                                                                            \
    void cblas_##p##syrk(CBLAS_ORDER, CBLAS_UPLO, CBLAS_TRANSPOSE, int, int, T, const T *, int, T, T *, int);  \
    void cblas_##p##syr2k(CBLAS_ORDER, CBLAS_UPLO, CBLAS_TRANSPOSE, int, int, T, const T *, int, const T *,    \
                          int, T, T *, int);                                                                   \
    void cblas_##p##trmm(CBLAS_ORDER, CBLAS_SIDE, CBLAS_UPLO, CBLAS_TRANSPOSE, CBLAS_DIAG, int, int, T,        \
                         const T *, int, T *, int);                                                            \
    void cblas_##p##trsm(CBLAS_ORDER, CBLAS_SIDE, CBLAS_UPLO, CBLAS_TRANSPOSE, CBLAS_DIAG, int, int, T,        \
                         const T *, int, T *, int);

ENZBENCH_CBLAS(s, float)
ENZBENCH_CBLAS(d, double)
#undef ENZBENCH_CBLAS

#ifdef __cplusplus
}
#endif
#endif
