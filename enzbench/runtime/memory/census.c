// Counts what a call holds for the reverse sweep, slot by slot.
//
// Compiled code counts nothing. It leaves a slot's number on each allocation, in the arena's trailers and on
// heap blocks, and these functions add them up. A `sign` is TAKEN or RETURNED.

#include <string.h>

#include "records.h"

[[gnu::noinline]] static void tally(Census *census, int64_t slot, int64_t bytes) {
    census->now[slot] += bytes;
    if (slot) census->held += bytes;
    census->highest = MAX(census->highest, slot);
}

uint64_t slot_of(const Block *block) { return block->label < TAPE_SLOTS ? block->label : 0; }

// Does nothing without a census.
void count_block(Census *census, const Block *block, int64_t sign) {
    if (census) tally(census, slot_of(block), sign * block->size);
}

// Walks the arena's allocations from the newest down to `mark`.
static void count_arena(Census *census, Call *call, char *mark, int64_t sign) {
    Arena arena = call->arena;
    while (arena.cursor != mark && arena.cursor != bottom_of(call)) {
        if (arena.cursor <= arena.floor) {
            arena = ((Note *)arena.floor)[-1].before;
        } else {
            Trailer trailer = ((Trailer *)arena.cursor)[-1];
            tally(census, trailer.slot, sign * trailer.bytes);
            arena.cursor -= sizeof(Trailer) + in_whole_words(trailer.bytes) + 8 * trailer.padding;
        }
    }
}

// Brings the call's census up to date, if it has one. Before anything is freed, lest a peak be missed.
void settle(Call *call) {
    Census *census = call->census;
    if (!census) return;
    count_arena(census, call, call->tallied, TAKEN);
    call->tallied = call->arena.cursor;
    if (census->held > census->peak) {
        census->peak = census->held;
        memcpy(census->at_peak, census->now, (census->highest + 1) * sizeof(int64_t));
    }
}

void count_release(Call *call, char *mark) {
    if (!call->census) return;
    settle(call);
    count_arena(call->census, call, mark, RETURNED);
    call->tallied = mark;
}

// For code that watches the running call: afterwards its census says what is held at this moment.
void enzbench_settle(void) {
    settle(enter_runtime());
    leave_runtime();
}

// Counts all that a call holds which is not running. Returns how much of the memory limit that takes.
int64_t enzbench_take_stock(Census *census, Call *call) {
    int64_t total = 0;
    count_arena(census, call, NULL, TAKEN);
    lock();
    for (Link *link = call->blocks.next; link != &call->blocks; link = link->next) {
        count_block(census, (Block *)link, TAKEN);
        total += cost_of((Block *)link);
    }
    for (Link *link = call->chunks.next; link != &call->chunks; link = link->next)
        total += cost_of((Block *)link);
    unlock();
    return total + (call->helper ? enzbench_take_stock(census, call->helper) : 0);
}
