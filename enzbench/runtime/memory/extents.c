// Which allocation a pointer belongs to, for the bounds checks that cannot tell when compiling.
//
// The heap knows its own blocks. Arguments are declared by the caller, and locals and globals by checked code
// when their addresses leave the function.

#include <stdlib.h>

#include "records.h"

// Deep recursion may declare very many. Only this many at either end are searched: the first are the
// arguments and globals, and the last are the nearest locals.
enum { SEARCHED = 32 };

void enzbench_declare(Call *call, const void *start, int64_t bytes) {
    if (call->declared == call->capacity) {
        call->capacity = MAX(2 * call->capacity, 8);
        call->extents = realloc(call->extents, call->capacity * sizeof(Extent));
    }
    call->extents[call->declared++] = (Extent){start, bytes};
}

// Returns what to give to `enzbench_pop_extents` when the memory's life ends.
int64_t enzbench_push_extent(Call *call, const void *start, int64_t bytes) {
    enter_runtime();
    int64_t earlier = call->declared;
    enzbench_declare(call, start, bytes);
    leave_runtime();
    return earlier;
}

void enzbench_pop_extents(Call *call, int64_t earlier) { call->declared = earlier; }

// The size is negative if there is none. Views of one array may overlap, and a pointer just past one may be
// the start of the next, so this is the union of all that could be meant: a check never raises wrongly.
static Position among_declared(const Call *call, const char *pointer) {
    int64_t before = -1, after = -1, skipped = MAX(call->declared - 2 * SEARCHED, 0);
    for (int64_t k = 0; k < call->declared - skipped; k++) {
        Extent extent = call->extents[k < SEARCHED ? k : k + skipped];
        uint64_t offset = (uintptr_t)pointer - (uintptr_t)extent.start;
        if (offset <= (uint64_t)extent.bytes) {
            before = MAX(before, (int64_t)offset);
            after = MAX(after, extent.bytes - (int64_t)offset);
        }
    }
    // The end of one allocation may be the start of another that was not declared, or not searched.
    bool is_unsure = (after == 0 && before > 0) || (before == 0 && skipped);
    return (Position){before, is_unsure ? -1 : before + after};
}

// A freed block has no bytes. Memory that nobody declared is taken to be so vast that every check passes.
Position enzbench_extent(const Call *call, const char *pointer) {
    Position declared = among_declared(call, pointer);
    if (declared.size >= 0) return declared;
    Block *block = block_at(pointer);
    if (block) return (Position){pointer - block->start, MAX(block->size, 0)};
    return (Position){INT64_C(1) << 60, INT64_C(1) << 61};
}
