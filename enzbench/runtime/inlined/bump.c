// The arena's fast paths. They are inlined *after* optimisation: until then LLVM sees an allocator whose
// every result is fresh memory, which it could not tell from the pointer arithmetic below.

#include "../memory/records.h"
#include "inlined.h"

INLINED void *enzbench_bump(Call *call, uint64_t bytes, uint64_t slot) {
    uint64_t room = in_whole_words(MIN(bytes, UINT64_C(1) << 62));  // Capped, so that nothing below wraps.
    for (;;) {
        char *cursor = call->arena.cursor;
        uint64_t padding = bytes >= 512 ? -(uintptr_t)cursor % 64 : 0;  // A large one begins a cache line.
        char *memory = cursor + padding;
        if (__builtin_expect((uintptr_t)(memory + room) < (uintptr_t)call->arena.end, true)) {
            Trailer *trailer = (Trailer *)(memory + room);
            *trailer = (Trailer){.bytes = bytes, .padding = padding / 8, .slot = slot};
            call->arena.cursor = (char *)(trailer + 1);
            return memory;
        }
        enzbench_arena_grow(call, bytes, slot);
    }
}

INLINED void enzbench_lend(void *) {}

INLINED void *enzbench_cursor(Call *call) { return call->arena.cursor; }

INLINED void enzbench_rewind(Call *call, char *mark) { release_tape(call, mark); }
