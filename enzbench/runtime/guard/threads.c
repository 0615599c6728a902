// Each thread's record, and its moves between compiled code and the runtime.

#include <stdlib.h>

#include "../systems/system.h"

enum : int64_t {
    LARGEST_STACK = 256 * MB,  // Where the system sets no limit.
    RUNTIME_STACK = 64 * KB,   // The runtime, and Python under it, may need this much.
    KEPT_BACK = 96 * KB,       // Checked code stops here, so that it is the one to name the line.
};

Thread *threads;

static intptr_t stack_left(const Thread *thread) {
    return (intptr_t)__builtin_frame_address(0) - thread->stack_low;
}

// This thread's record, which is made on first need.
Thread *enzbench_thread(void) {
    Thread *thread = this_thread();
    if (thread) return thread;
    thread = calloc(1, sizeof(Thread));
    adopt_thread(thread);
    thread->stack_low += MAX(stack_left(thread) - LARGEST_STACK, 0);
    lock();
    thread->next = threads;
    threads = thread;
    unlock();
    return thread;
}

void forget_thread(Thread *thread) {
    lock();
    Thread **link = &threads;
    while (*link != thread) link = &(*link)->next;
    *link = thread->next;
    unlock();
    free(thread);
}

Call *enzbench_call(void) { return this_thread()->call; }

// Bytes of stack that compiled code may still use.
int64_t enzbench_stack_room(void) { return stack_left(this_thread()) - KEPT_BACK; }

// Calls that this thread begins from now on are counted in `census`, unless it is null.
void enzbench_set_census(Census *census) { enzbench_thread()->census = census; }

[[gnu::noinline]] Call *enter_runtime(void) {
    Thread *thread = this_thread();
    if (stack_left(thread) < RUNTIME_STACK) fail(STACK_OVERFLOW, 0, 0, 0);
    move_to(thread, IN_RUNTIME);
    return thread->call;
}

[[gnu::noinline]] void leave_runtime(void) {
    Thread *thread = this_thread();
    if (thread->is_due) look_for_interrupt(thread, NULL);
    move_to(thread, IN_COMPILED_CODE);
}

// A BLAS holds locks and runs threads of its own, so an interrupt waits until it has returned.
Call *enzbench_enter_library(void) { return enter_runtime(); }

void enzbench_leave_library(Call *) { leave_runtime(); }
