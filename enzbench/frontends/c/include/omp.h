/* The common part of OpenMP's library. frontends/llvm/c_support/openmp.c defines it. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

int omp_get_thread_num(void);
int omp_get_num_threads(void);
int omp_get_max_threads(void);
void omp_set_num_threads(int count);
int omp_get_num_procs(void);
int omp_get_thread_limit(void);
int omp_in_parallel(void);

/* A team has the size that was asked for, so these two are only permissions that are never used. */
void omp_set_dynamic(int allowed);
int omp_get_dynamic(void);
void omp_set_nested(int allowed);
int omp_get_nested(void);

double omp_get_wtime(void);
double omp_get_wtick(void);

typedef struct {
    int unused;
} omp_lock_t;

void omp_init_lock(omp_lock_t *lock);
void omp_destroy_lock(omp_lock_t *lock);
void omp_set_lock(omp_lock_t *lock);
void omp_unset_lock(omp_lock_t *lock);
int omp_test_lock(omp_lock_t *lock);

#ifdef __cplusplus
}
#endif
