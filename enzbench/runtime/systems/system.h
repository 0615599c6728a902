// What the guard asks of an operating system. Each system's file also has the lock and the pages of
// ../memory/host.h, and calls `on_fault` and `on_tick`.
#pragma once

#include "../guard/guard.h"

// ---- Threads

void start_system(void);
void reset_lock(void);
void start_thread(void (*body)(void));

// Fills in `id`, `stack_low` and `native` for this thread, and arranges for `forget_thread` at its end.
void adopt_thread(Thread *thread);

// Null if this thread has never run compiled code.
Thread *this_thread(void);

void nap(int64_t microseconds);

// Nanoseconds for which this thread has run, since any fixed moment.
int64_t thread_time(void);

// ---- Stopping and leaving compiled code

// Puts the handler of faults in front of any other, or takes it away again.
void enzbench_catch_faults(bool on);

// Stops a thread wherever it is, and has it call `on_tick`.
void send_tick(Thread *thread);

// Whether the code at `pc` can be left at any moment.
bool takes_no_lock(void *pc);

// Calls `body(data)` with `thread->landing` set. False if that ends in `land`.
bool attempt(Thread *thread, Body *body, void *data);
[[noreturn]] void land(Thread *thread);

// Fills `trace` with return addresses, innermost first. It may begin with some of the runtime's own.
void trace_callers(const Stop *stop, void **trace, int length);

// Where a function that has only just been called would return to.
void *return_address(const Stop *stop);

// ---- The C library

void *standard_output(void);
void *standard_errors(void);

// The body of a function whose `format` is followed by `...`, which `call` knows as `arguments`.
#define RETURN_WITH_ARGUMENTS(call) \
    va_list arguments;              \
    va_start(arguments, format);    \
    int result = call;              \
    va_end(arguments);              \
    return result
