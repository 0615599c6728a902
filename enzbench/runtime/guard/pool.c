// The one pool of threads. Compiled code cuts a loop into *shares*, and the threads take them in turn.
//
// The thread that reached the loop is the *leader*. It takes shares too, and never waits for a worker that
// has not begun, so a busy machine costs little. The pool serves one loop at a time; any other runs serially.

#include <stdatomic.h>

#include "../systems/system.h"
#include "python.h"

enum { MOST_WORKERS = 255, SPINS = 1 << 16 };  // To spin so long takes about as long as to be woken.

typedef void Share(void *frame, int64_t number);
typedef enum { IDLE, ASLEEP, OFFERED, WORKING } State;

typedef struct {
    alignas(64) _Atomic State state;
    void *alarm;  // A lock that it waits for while it is asleep.
    Call *call;   // Its own heap and tape, which belong to the leader's call.
    char *mark;   // The end of that tape when the loop began; null if it took no part.
} Worker;

static Worker workers[MOST_WORKERS];
static int64_t hired;
static atomic_bool is_taken;

static struct {
    Share *run;
    void *frame;
    int64_t count, helpers;
    _Atomic int64_t next;
    Failure failure;  // The first.
} loop;

atomic_bool has_team_failed;
int64_t enzbench_cpu_count = 1;

// Null unless a BLAS with threads of its own is in use. It gets only one while ours are running.
int (*enzbench_get_blas_threads)(void);
void (*enzbench_set_blas_threads)(int);

// In the child of a fork, which inherits no threads.
void reset_pool(void) { hired = is_taken = has_team_failed = 0; }

int64_t enzbench_cpus(void) { return enzbench_cpu_count; }

// How many threads a loop could have now, given that it wants `most`, or 0 for one on each CPU.
int64_t enzbench_threads(int64_t most) {
    Thread *thread = this_thread();
    bool is_measured = thread->call->census || thread->sampler;  // Both follow one thread only.
    return is_taken || is_measured ? 1 : most ? most : enzbench_cpu_count;
}

// ---- On every thread

static void take_shares(void) {
    for (int64_t number; !has_team_failed && (number = loop.next++) < loop.count;)
        loop.run(loop.frame, number);
}

// The watchdog then interrupts the others.
static void give_up(Thread *thread) {
    if (!atomic_exchange(&has_team_failed, true)) loop.failure = thread->failure;
}

static bool moves(Worker *worker, State from, State to) {
    return worker->state == from && atomic_compare_exchange_strong(&worker->state, &from, to);
}

// Otherwise an iteration with a tape of its own would take a chunk from the heap, and the lock with it.
static char *open_tape(Call *call) {
    if (call->arena.cursor == bottom_of(call)) enzbench_arena_grow(call, 0, 0);
    return call->arena.cursor;
}

// ---- On a worker

static void work(void *data) {
    Worker *worker = data;
    worker->mark = open_tape(worker->call);
    take_shares();
}

static void serve(void *data) {
    Worker *worker = data;
    Thread *thread = enzbench_thread();
    thread->is_in_team = true;
    for (int64_t spins = 0;; spins++) {
        if (moves(worker, OFFERED, WORKING)) {
            if (!run_in(thread, worker->call, work, worker)) give_up(thread);
            worker->state = IDLE;
            spins = 0;
        } else if (spins > SPINS && moves(worker, IDLE, ASLEEP)) {
            PyThread_acquire_lock(worker->alarm, true);
            spins = 0;
        }
    }
}

// ---- On the leader

// Returns how many it has, since the system may refuse a thread.
static int64_t hire(int64_t wanted) {
    for (; hired < wanted; hired++) {
        Worker *worker = &workers[hired];
        *worker = (Worker){.alarm = PyThread_allocate_lock()};
        if (!worker->alarm) break;
        PyThread_acquire_lock(worker->alarm, true);
        if (PyThread_start_new_thread(serve, worker) == (unsigned long)-1) break;
    }
    return MIN(hired, wanted);
}

static void offer(Call *call) {
    Call *helper = call;
    for (Worker *worker = workers; worker < workers + loop.helpers; worker++) {
        worker->call = helper = next_helper(helper, call);
        worker->mark = NULL;
        if (atomic_exchange(&worker->state, OFFERED) == ASLEEP) PyThread_release_lock(worker->alarm);
    }
}

static void wait_for_workers(bool heeds_interrupts) {
    for (Worker *worker = workers; worker < workers + loop.helpers; worker++) {
        moves(worker, OFFERED, IDLE);
        for (int64_t spins = 0; worker->state == WORKING; spins++) {
            if (spins < 4 * SPINS) continue;
            nap(MIN(spins - 4 * SPINS + 1, 1000));
            if (heeds_interrupts) {
                leave_runtime();
                enter_runtime();
            }
        }
    }
}

static void lead(void *data) {
    Call *call = data;
    leave_runtime();
    open_tape(call);
    take_shares();
    enter_runtime();
    wait_for_workers(true);
    for (Worker *worker = workers; worker < workers + loop.helpers; worker++)
        if (worker->mark && worker->mark != worker->call->arena.cursor)
            hold_tape(call, worker->call, worker->mark);
    enter_runtime();
}

// Sets how many threads the BLAS may use, and returns how many it had.
static int limit_blas(int threads) {
    int usual = enzbench_set_blas_threads ? enzbench_get_blas_threads() : threads;
    if (usual != threads) enzbench_set_blas_threads(threads);
    return usual;
}

// Returns only if no thread has failed.
static void run_together(Thread *thread, Call *call) {
    void *landing = thread->landing;
    int blas_threads = limit_blas(1);
    thread->is_in_team = true;
    offer(call);
    bool has_failed = !attempt(thread, lead, call);
    move_to(thread, IN_RUNTIME);
    thread->landing = landing;
    if (has_failed) {
        give_up(thread);
        wait_for_workers(false);
    }
    // An exception that is already set on this thread has to be the one that is raised.
    if (has_team_failed && !(has_failed && thread->failure.cause == IN_PYTHON_ALREADY))
        thread->failure = loop.failure;
    has_failed = atomic_exchange(&has_team_failed, false);
    limit_blas(blas_threads);
    thread->is_in_team = false;
    is_taken = false;
    if (has_failed) land(thread);
}

// Calls `run(frame, number)` for each number below `count`, on `most` threads at most.
void enzbench_run_shares(Share *run, void *frame, int64_t count, int64_t most) {
    Call *call = enter_runtime();
    int64_t threads = MIN(enzbench_threads(most), MIN(count, MOST_WORKERS + 1));
    if (threads > 1 && !atomic_exchange(&is_taken, true)) {
        loop.run = run, loop.frame = frame, loop.count = count, loop.next = 0;
        loop.helpers = hire(threads - 1);
        run_together(this_thread(), call);
        leave_runtime();
    } else {
        leave_runtime();
        for (int64_t number = 0; number < count; number++) run(frame, number);
    }
}
