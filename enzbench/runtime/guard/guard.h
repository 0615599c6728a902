// A thread's record, and the functions that these files share with each other and with ../systems.
#pragma once

#include "../memory/records.h"

enum { TRACE_LENGTH = 40 };

// Why a call failed. backend/bridge/faults.py turns it into an exception.
typedef struct {
    Cause cause;
    int64_t details[3];
    void *trace[TRACE_LENGTH];  // Return addresses, innermost first.
} Failure;

typedef enum { IN_COMPILED_CODE, IN_RUNTIME, IN_PYTHON, FAILING } Place;

// The volatile fields are shared with the watchdog, or with the thread's own handlers.
typedef struct Thread {
    struct Thread *next;
    Call *volatile call;     // Null outside compiled code.
    void *volatile landing;  // Where a failure jumps to.
    volatile Place place;
    volatile bool is_due;  // The watchdog wants it to look for an interrupt.
    volatile bool is_cancelled;
    volatile bool is_in_team;  // It is one of the threads of a parallel loop.
    volatile int64_t runs;     // How many calls it has begun.
    int64_t seen;              // `runs` at the watchdog's last visit.
    int64_t misses;            // Ticks in a row that found it inside the C library.
    uint64_t id;               // As `threading.get_ident` gives it.
    intptr_t stack_low;
    void *native;                      // The system's own part of the record.
    Census *census;                    // For the calls that it begins, or null.
    struct Sampler *volatile sampler;  // Null, unless it is being sampled.
    int64_t printed;                   // Characters, in this call.
    Failure failure;
} Thread;

// Where a fault or a tick has stopped a thread.
typedef struct {
    char *pc;
    void **sp;
    void *context;  // All its registers, as the system saved them.
} Stop;

typedef void Body(void *data);

// The fences keep the compiler from moving work across, where a handler would find it half done.
static inline void move_to(Thread *thread, Place place) {
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    thread->place = place;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

// A thread that is in no call counts as being in Python.
static inline Place place_of(const Thread *thread) {
    return thread && thread->call ? thread->place : IN_PYTHON;
}

// threads.c
extern Thread *threads;  // Needs the lock.
Thread *enzbench_thread(void);
void forget_thread(Thread *thread);

// interrupts.c
void look_for_interrupt(Thread *thread, const Stop *stop);
bool on_tick(const Stop *stop);

// failures.c
[[noreturn]] void fail_at(const Stop *stop, Cause cause, int64_t a, int64_t b, int64_t c);
void on_fault(const Stop *stop, Cause cause, void *address);
void set_exception(Failure *failure, Call *call);
void trace_stack(const Stop *stop, void **trace, int length);

// entry.c
Call *enzbench_guarded(Body *body, void *data, const Extent *extents, int64_t count, bool release_gil);
bool run_in(Thread *thread, Call *call, Body *body, void *data);

// pool.c
extern _Atomic bool has_team_failed;
void reset_pool(void);

// sampler.c
void take_sample(Thread *thread, const Stop *stop);

// output.c
void write_text(void *stream, const char *text, uint64_t bytes);
