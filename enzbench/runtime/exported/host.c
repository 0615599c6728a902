// What takes the guard's place in an object file from `ez.export`. A failure jumps back to the entry, which
// returns its code. No signal is handled, and nothing is asked of the system but the C library.

#include <stdio.h>
#include <stdlib.h>

#include "../memory/records.h"

// Declared here, so that one text serves every system. backend/standalone.py renames them where it must.
[[gnu::returns_twice]] int _setjmp(void *landing, void *frame_for_windows);
[[noreturn]] void _longjmp(void *landing, int value);
int sched_yield(void);
void enzbench_free(void *memory);
void *enzbench_realloc(void *old, uint64_t size);

// backend/standalone.py has the same numbers.
enum { NATIVE_FAULT = 1, MEMORY_ERROR = 2, LENGTHS = 1024 };

enum : int64_t { NO_LIMIT = INT64_MAX / 2 };  // A program may have as much as malloc gives.

typedef struct {
    alignas(16) char landing[1024];  // Room for any system's jmp_buf.
    Call *call;
    intptr_t stack_end;
} Attempt;

static thread_local Attempt *attempt;
static thread_local int code;
static thread_local char message[512];
static thread_local int64_t lengths[LENGTHS];

const char *enzbench_message(void) { return message; }

int64_t *enzbench_lengths(void) { return lengths; }

// ---- Parallel loops, which run on the caller's thread

int64_t enzbench_cpus(void) { return 1; }

int64_t enzbench_threads(int64_t) { return 1; }

void enzbench_run_shares(void (*run)(void *frame, int64_t number), void *frame, int64_t count, int64_t) {
    for (int64_t number = 0; number < count; number++) run(frame, number);
}

// ---- Failing

// A site is its code in one byte, and then its text, in which the bytes 1 and 2 stand for the two numbers.
static void write_message(const char *site, int64_t a, int64_t b) {
    enum { LONGEST_NUMBER = 21 };
    char *end = message;
    for (const char *at = site + 1; *at && end < message + sizeof message - LONGEST_NUMBER; at++) {
        if (*at == 1 || *at == 2) end += snprintf(end, LONGEST_NUMBER, "%lld", (long long)(*at == 1 ? a : b));
        else *end++ = *at;
    }
    *end = 0;
}

void enzbench_warn(const char *site) { write_message(site, 0, 0); }

[[noreturn]] void enzbench_raise(const char *site, int64_t a, int64_t b) {
    write_message(site, a, b);
    code = site[0];
    _longjmp(attempt->landing, 1);
}

static_assert(NATIVE_FAULT == '\1' && MEMORY_ERROR == '\2');

void fail(Cause cause, int64_t a, int64_t b, int64_t) {
    if (cause == OUT_OF_MEMORY) enzbench_raise("\2there is no room for \1 more bytes", a, b);
    enzbench_raise("\1this is no live block from this code's malloc", a, b);
}

void enzbench_c_abort(void) { enzbench_raise("\1the program called abort()", 0, 0); }

void enzbench_c_exit(int status) { enzbench_raise("\1the program called exit(\1)", status, 0); }

void enzbench_c__exit(int status) { enzbench_c_exit(status); }

int64_t enzbench_stack_room(void) { return (intptr_t)__builtin_frame_address(0) - attempt->stack_end; }

// ---- What ../memory/host.h asks for

static void take(bool *flag) {
    while (__atomic_exchange_n(flag, true, __ATOMIC_ACQUIRE)) sched_yield();
}

static void give_back(bool *flag) { __atomic_store_n(flag, false, __ATOMIC_RELEASE); }

static bool heap_is_busy, program_is_busy;

void lock(void) { take(&heap_is_busy); }
void unlock(void) { give_back(&heap_is_busy); }

Call *enzbench_call(void) { return attempt->call; }
Call *enter_runtime(void) { return attempt->call; }
void leave_runtime(void) {}
Call *enzbench_enter_library(void) { return NULL; }
void enzbench_leave_library(Call *) {}

void *map_pages(uint64_t bytes) { return malloc(bytes); }
void unmap_pages(void *pages, uint64_t) { free(pages); }

void enzbench_c_free(void *memory) { enzbench_free(memory); }
void *enzbench_c_realloc(void *old, uint64_t size) { return enzbench_realloc(old, size); }

// ---- The entry

// Runs `body(frame)`, which may use `stack` bytes, and returns 0 or the code of its failure. A program that
// writes to its own globals `takes_turns` with its other calls.
int enzbench_attempt(void (*body)(void *), void *frame, int64_t stack, int64_t keeps_heap,
                     int64_t takes_turns) {
    Attempt own, *outer = attempt;
    own.call = enzbench_begin();
    own.stack_end = outer ? outer->stack_end : (intptr_t)&own - stack;
    attempt = &own;
    if (takes_turns && !outer) take(&program_is_busy);
    if (enzbench_memory_limit != NO_LIMIT) enzbench_memory_limit = NO_LIMIT;
    message[0] = 0;
    if (!_setjmp(own.landing, NULL)) {
        body(frame);
        code = 0;
    }
    // After a failure too, a global may point to a block that the call made.
    enzbench_end(own.call, !keeps_heap || (code && !takes_turns));
    if (takes_turns && !outer) give_back(&program_is_busy);
    attempt = outer;
    return code;
}
