// What the files in this folder ask of whatever they are linked into. Beyond this they need only malloc and
// its kin. Inside Python the answers come from ../guard and ../systems.
#pragma once

#include <stdint.h>

typedef struct Call Call;

typedef enum {
    IN_PYTHON_ALREADY,  // An exception is set, and only has to be passed on.
    RAISED,             // details: the site of a check that failed, and two numbers for its message
    OUT_OF_MEMORY,      // details: the size asked for, its label, and the bytes in use
    DOUBLE_FREE,
    INVALID_FREE,
    STACK_OVERFLOW,
    BAD_POINTER,  // details: the address
    BAD_DIVISION,
    TRAPPED,
    ABORTED,
    EXITED,  // details: the status
    INTERRUPTED,
} Cause;

// Abandons the running call.
[[noreturn]] void fail(Cause cause, int64_t a, int64_t b, int64_t c);

// The call that this thread is running. It is constant for as long as any compiled function is.
Call *enzbench_call(void);

// Between these no interrupt acts and the stack cannot run out, so nothing is left half done.
Call *enter_runtime(void);
void leave_runtime(void);

// One lock for all that threads share.
void lock(void);
void unlock(void);

// Memory of any alignment, or null if there is none. Pages that are never touched should cost nothing.
void *map_pages(uint64_t bytes);
void unmap_pages(void *pages, uint64_t bytes);
