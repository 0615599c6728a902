// The beginning and the end of a call's memory.

#include <stdlib.h>

#include "records.h"

Call *enzbench_begin(void) {
    Call *call = malloc(sizeof(Call));
    char *bottom = bottom_of(call);
    *call = (Call){.arena = {bottom, bottom, bottom}};
    make_empty(&call->blocks);
    make_empty(&call->chunks);
    return call;
}

// The memory of one more thread that works for `leader`, and knows the same arguments and locals.
Call *next_helper(Call *previous, const Call *leader) {
    if (!previous->helper) previous->helper = enzbench_begin();
    Call *helper = previous->helper;
    helper->declared = 0;
    for (const Extent *extent = leader->extents; extent < leader->extents + leader->declared; extent++)
        enzbench_declare(helper, extent->start, extent->bytes);
    return helper;
}

// Up to `spare` bytes stay mapped, so that the next call takes no page faults.
static void end(Call *call, bool free_heap, int64_t spare) {
    if (!is_empty(&call->blocks) || !is_empty(&call->chunks)) {
        lock();
        if (free_heap) {
            while (!is_empty(&call->blocks)) return_block((Block *)call->blocks.next);
            while (!is_empty(&call->chunks)) return_block((Block *)call->chunks.next);
        } else {
            pop_notes(call, bottom_of(call));
            take_out(&call->blocks);  // The blocks stay in a ring that has no head.
        }
        trim(spare);
        unlock();
    }
    if (call->helper) end(call->helper, free_heap, spare);
    free(call->extents);
    free(call);
}

// With `free_heap` false, blocks from malloc outlive the call, as C expects.
void enzbench_end(Call *call, bool free_heap) { end(call, free_heap, 256 * MB); }

// It may have failed for lack of memory, so what earlier calls left spare goes too.
void enzbench_end_failed(Call *call) {
    end(call, true, 16 * MB);
    lock();
    trim(16 * MB);
    unlock();
}
