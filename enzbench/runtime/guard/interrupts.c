// Interrupts.
//
// Compiled loops never poll, so they pay nothing. A watchdog thread sends a *tick* to a thread that has been
// in one call for a while. If the tick lands in compiled code, which holds no lock, its handler lets Python
// run its own signal handlers, and abandons the call if one raises. SIGINT itself stays Python's, however
// often a kernel installs its handler again.

#include "../systems/system.h"
#include "python.h"

enum { MILLISECOND = 1000, MOST_MISSES = 300 };

static uint64_t main_thread;

static bool must_stop(const Thread *thread) {
    return thread->is_cancelled || (thread->is_in_team && has_team_failed);
}

// ---- On the watchdog's thread

// As in Python, an interrupt is for the main thread alone. Any other is left in peace until it is cancelled.
static bool tick_if_due(Thread *thread, bool is_retry) {
    int64_t runs = thread->runs;
    bool runs_long = thread->id == main_thread && runs == thread->seen;
    thread->seen = runs;
    bool is_wanted = must_stop(thread) || (is_retry ? thread->is_due : runs_long);
    if (!is_wanted || !thread->call) return false;
    thread->is_due = true;
    if (thread->place != IN_COMPILED_CODE) return false;  // `leave_runtime` will see that it is due.
    send_tick(thread);
    return true;
}

static void watchdog(void) {
    for (bool is_retry = false;;) {
        nap(is_retry ? MILLISECOND : 100 * MILLISECOND);
        bool has_sent = false;
        lock();
        for (Thread *thread = threads; thread; thread = thread->next)
            has_sent |= tick_if_due(thread, is_retry);
        unlock();
        is_retry = has_sent;
    }
}

// Also runs in the child of a fork, which inherits no threads.
void enzbench_start_watchdog(uint64_t main_thread_id) {
    main_thread = main_thread_id;
    reset_lock();
    reset_pool();
    start_thread(watchdog);
}

// Interrupts the thread's present call, and every later one.
void enzbench_cancel(Thread *thread) { thread->is_cancelled = true; }

// ---- On the thread that runs compiled code

void look_for_interrupt(Thread *thread, const Stop *stop) {
    move_to(thread, IN_PYTHON);
    thread->is_due = false;
    thread->misses = 0;
    if (must_stop(thread)) fail_at(stop, INTERRUPTED, 0, 0, 0);
    int gil = PyGILState_Ensure();
    bool has_raised = PyErr_CheckSignals() < 0;
    PyGILState_Release(gil);
    if (has_raised) fail_at(stop, IN_PYTHON_ALREADY, 0, 0, 0);
}

// Returns whether we had any use for the tick.
bool on_tick(const Stop *stop) {
    Thread *thread = this_thread();
    if (!thread) return false;
    if (thread->sampler) take_sample(thread, stop);
    if (place_of(thread) != IN_COMPILED_CODE || !thread->is_due) return thread->sampler;
    // Inside the C library it may hold malloc's lock, so we wait for a better moment. If a great many ticks
    // in a row find it there, it is copying, sleeping or reading, and may be stopped too.
    if (thread->misses++ > MOST_MISSES || takes_no_lock(stop->pc)) {
        enter_runtime();
        look_for_interrupt(thread, stop);
        leave_runtime();
    }
    return true;
}

// A tick would cut the system's own sleep short, so this one sleeps in short spells and polls between them.
static void sleep_for(int64_t microseconds) {
    do {
        int64_t spell = MIN(microseconds, 50 * MILLISECOND);
        enter_runtime();
        nap(spell);
        leave_runtime();
        microseconds -= spell;
    } while (microseconds);
}

int enzbench_c_usleep(unsigned microseconds) {
    sleep_for(microseconds);
    return 0;
}

unsigned enzbench_c_sleep(unsigned seconds) {
    sleep_for(seconds * INT64_C(1000) * MILLISECOND);
    return 0;
}
