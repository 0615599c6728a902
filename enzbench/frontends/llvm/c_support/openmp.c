/* What clang's OpenMP code calls, in terms of the markers of ir/parallel.py. See ../openmp.py.
 *
 * Clang hands each of these the `team` that its region was started with. If that is BY_MEMBER, the code runs
 * once for each member of a team. Otherwise it runs once in all, and takes every iteration of a loop.
 */
#include <omp.h>
#include <stdint.h>
#include <time.h>

#define INLINED __attribute__((always_inline))
#define FIXED __attribute__((const))
#define IN_STEP __attribute__((convergent, nomerge, nothrow))  /* No branch may be put around it. */

enum { BY_MEMBER = -1, MOST_THREADS = 256 };

FIXED int enzbench_omp_member(void);
FIXED int enzbench_omp_team_size(void);
FIXED int enzbench_omp_max_threads(void);
FIXED int64_t enzbench_cpus(void);
IN_STEP void enzbench_omp_barrier(void);
IN_STEP void enzbench_omp_lock(void);
IN_STEP void enzbench_omp_unlock(void);

/* ---- The library */

#ifdef MAY_SET_THREADS
static int asked_threads;
INLINED void omp_set_num_threads(int count) { asked_threads = count; }
#else
enum { asked_threads = 0 }; /* So that the program has no state of ours. */
#endif

INLINED int omp_get_max_threads(void) { return asked_threads > 0 ? asked_threads : enzbench_omp_max_threads(); }
INLINED int omp_get_thread_num(void) { return enzbench_omp_member(); }
INLINED int omp_get_num_threads(void) { return enzbench_omp_team_size(); }
INLINED int omp_in_parallel(void) { return enzbench_omp_team_size() > 1; }
INLINED int omp_get_num_procs(void) { return enzbench_cpus(); }
INLINED int omp_get_thread_limit(void) { return MOST_THREADS; }
INLINED void omp_set_dynamic(int allowed) {}
INLINED int omp_get_dynamic(void) { return 0; }
INLINED void omp_set_nested(int allowed) {}
INLINED int omp_get_nested(void) { return 0; }

INLINED int enzbench_omp_size_for(int asked) {
    int size = asked > 0 ? asked : omp_get_max_threads();
    return size < MOST_THREADS ? size : MOST_THREADS;
}

double omp_get_wtime(void) {
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return now.tv_sec + 1e-9 * now.tv_nsec;
}

INLINED double omp_get_wtick(void) { return 1e-9; }

/* Members take turns at whatever lies between these, so one lock serves for all. */
INLINED void omp_init_lock(omp_lock_t *lock) {}
INLINED void omp_destroy_lock(omp_lock_t *lock) {}
INLINED void omp_set_lock(omp_lock_t *lock) { enzbench_omp_lock(); }
INLINED void omp_unset_lock(omp_lock_t *lock) { enzbench_omp_unlock(); }
INLINED int omp_test_lock(omp_lock_t *lock) { return enzbench_omp_lock(), 1; }

/* ---- Directives */

#define DIRECTIVE(type, name, ...) INLINED type __kmpc_##name(void *where, int team, ##__VA_ARGS__)

INLINED static int member_of(int team) { return team == BY_MEMBER ? enzbench_omp_member() : 0; }

INLINED int __kmpc_global_thread_num(void *where) { return BY_MEMBER; }
INLINED void __kmpc_flush(void *where) {}
DIRECTIVE(void, push_num_threads, int count) {}
DIRECTIVE(void, push_proc_bind, int policy) {}
DIRECTIVE(void, serialized_parallel) {}
DIRECTIVE(void, end_serialized_parallel) {}

DIRECTIVE(void, barrier) {
    if (team == BY_MEMBER) enzbench_omp_barrier();
}

DIRECTIVE(void, critical, void *name) { enzbench_omp_lock(); }
DIRECTIVE(void, critical_with_hint, void *name, int hint) { enzbench_omp_lock(); }
DIRECTIVE(void, end_critical, void *name) { enzbench_omp_unlock(); }
DIRECTIVE(int, master) { return member_of(team) == 0; }
DIRECTIVE(void, end_master) {}
DIRECTIVE(int, masked, int chosen) { return member_of(team) == chosen; }
DIRECTIVE(void, end_masked) {}
DIRECTIVE(int, single) { return __kmpc_barrier(where, team), member_of(team) == 0; }
DIRECTIVE(void, end_single) {}

/* The answer 1 has the caller add its own part to the total, with plain arithmetic. */
#define REDUCE(name)                                                                          \
    DIRECTIVE(int, name, int count, uint64_t bytes, void *parts, void *combine, void *lock) { \
        if (team == BY_MEMBER) enzbench_omp_barrier(), enzbench_omp_lock();                   \
        return 1;                                                                             \
    }                                                                                         \
    DIRECTIVE(void, end_##name, void *lock) {                                                 \
        if (team == BY_MEMBER) enzbench_omp_unlock();                                         \
    }
REDUCE(reduce)
REDUCE(reduce_nowait)

/* ---- Loops. Clang counts their iterations from 0 to `*last`, and asks which of them are this member's. */

enum { STATIC_IN_CHUNKS = 33, SIMD_IN_CHUNKS = 45 };

#define LOOPS(suffix, T)                                                                                   \
    DIRECTIVE(void, for_static_init_##suffix, int schedule, int *has_end, T *first, T *last, T *stride,    \
              T step, T chunk) {                                                                           \
        T count = *stride = *last + 1;                                                                     \
        *has_end = 1;                                                                                      \
        if (team != BY_MEMBER) return;                                                                     \
        T me = enzbench_omp_member(), size = enzbench_omp_team_size();                                     \
        if ((schedule & 255) == STATIC_IN_CHUNKS || (schedule & 255) == SIMD_IN_CHUNKS) {                  \
            *first = me * chunk, *last = *first + chunk - 1, *stride = size * chunk;                       \
            *has_end = me == (count - 1) / chunk % size;                                                   \
        } else {                                                                                           \
            T extra = count % size, length = count / size + (me < extra);                                  \
            *first = count / size * me + (me < extra ? me : extra), *last = *first + length - 1;           \
            *has_end = length && *last == count - 1;                                                       \
        }                                                                                                  \
    }                                                                                                      \
    DIRECTIVE(void, dispatch_init_##suffix, int schedule, T first, T last, T step, T chunk) {}             \
    /* A member gets one stretch. The stride, which nobody reads, remembers that it has had it. */         \
    DIRECTIVE(int, dispatch_next_##suffix, int *has_end, T *first, T *last, T *stride) {                   \
        if (!*stride) return 0;                                                                            \
        __kmpc_for_static_init_##suffix(where, team, 0, has_end, first, last, stride, 1, 1);               \
        *stride = 0;                                                                                       \
        return 1;                                                                                          \
    }
LOOPS(4, int32_t)
LOOPS(4u, uint32_t)
LOOPS(8, int64_t)
LOOPS(8u, uint64_t)

DIRECTIVE(void, for_static_fini) {}
DIRECTIVE(void, dispatch_deinit) {}
