// The one way into compiled code. The handlers are installed once, so a call makes no system call.

#include <string.h>

#include "../systems/system.h"
#include "python.h"

typedef struct {
    Thread *thread;
    Call *call;
    Body *body;
    void *data;
} Job;

void enzbench_start(void) { start_system(); }

static void run_job(void *data) {
    Job *job = data;
    Thread *thread = job->thread;
    thread->runs++;
    thread->printed = 0;
    thread->is_due = thread->is_cancelled;
    thread->call = job->call;
    leave_runtime();
    job->body(job->data);
    move_to(thread, IN_PYTHON);
}

// Calls may nest, as when a Python signal handler calls a compiled function.
bool run_in(Thread *thread, Call *call, Body *body, void *data) {
    Call *outer = thread->call;
    void *landing = thread->landing;
    Place place = place_of(thread);
    move_to(thread, IN_PYTHON);
    bool succeeded = attempt(thread, run_job, &(Job){thread, call, body, data});
    thread->call = outer;
    thread->landing = landing;
    move_to(thread, place);
    return succeeded;
}

// Runs `body(data)`, whose arguments are `extents`. Returns the call, for `enzbench_end` now or when a
// pullback is collected; or else null, with a Python exception set.
Call *enzbench_guarded(Body *body, void *data, const Extent *extents, int64_t count, bool release_gil) {
    Thread *thread = enzbench_thread();
    Call *call = enzbench_begin();
    for (int64_t k = 0; k < count; k++) enzbench_declare(call, extents[k].start, extents[k].bytes);
    if (!thread->call) call->census = thread->census;

    void *interpreter = release_gil ? PyEval_SaveThread() : NULL;
    bool succeeded = run_in(thread, call, body, data);
    if (release_gil) PyEval_RestoreThread(interpreter);

    if (!succeeded) {
        set_exception(&thread->failure, call);
        enzbench_end_failed(call);
        return NULL;
    }
    if (call->census) settle(call);
    call->census = NULL;  // The call may outlive it.
    return call;
}

// ---- For timing

// Makes `rounds` calls, each with memory of its own. False if one failed.
bool enzbench_rounds(Body *body, void *data, const Extent *extents, int64_t count, int64_t rounds,
                     bool free_heap) {
    for (int64_t round = 0; round < rounds; round++) {
        Call *call = enzbench_guarded(body, data, extents, count, true);
        if (!call) return false;
        enzbench_end(call, free_heap);
    }
    return true;
}

typedef struct {
    Body *thunk;
    void *frame;
    int64_t calls, count;
    struct {
        void *to, *from;
        uint64_t bytes;
    } copies[];  // They restore what the thunk overwrites.
} Loop;

// Calls a thunk many times. It goes through a pointer, so LLVM can neither hoist nor merge the calls.
void enzbench_repeat(const Loop *loop) {
    Call *call = enzbench_call();
    char *mark = call->arena.cursor;
    for (int64_t done = 0; done < loop->calls; done++) {
        for (auto copy = loop->copies; copy < loop->copies + loop->count; copy++)
            memcpy(copy->to, copy->from, copy->bytes);
        loop->thunk(loop->frame);
        release_tape(call, mark);
    }
}
