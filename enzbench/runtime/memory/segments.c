// Memory from the system, cut into slots. Everything here but `block_at` needs the lock.
//
// A segment holds slots of one size, a power of two, and is aligned to a *granule*. A table of granules leads
// from any address to its segment, and a shift from there to its block. So bounds checks find the block
// around a pointer in constant time, and `free` knows a pointer that malloc never returned.

#include <stdlib.h>

#include "records.h"

enum { GRANULE = 256 * KB, PAGES = 1 << 15, GRANULES_IN_A_PAGE = 1 << 15 };  // Addresses have 48 bits.

static Segment **directory[PAGES];
static Segment *segments;
static Link free_lists[64];  // By shift.
static int64_t spare;        // Bytes in free slots.

// The block, free or not, whose slot holds `pointer`; null if that is no part of the heap.
Block *block_at(const void *pointer) {
    uint64_t granule = (uintptr_t)pointer / GRANULE, number = granule / GRANULES_IN_A_PAGE;
    Segment **page = number < PAGES ? directory[number] : NULL;
    Segment *segment = page ? page[granule % GRANULES_IN_A_PAGE] : NULL;
    return segment ? &segment->blocks[((const char *)pointer - segment->start) >> segment->shift] : NULL;
}

// Other threads read the directory without the lock, so each entry is published only when it is ready.
static void enter_in_directory(const Segment *where, Segment *entry) {
    uint64_t first = (uintptr_t)where->start / GRANULE;
    for (uint64_t granule = first; granule < first + where->bytes / GRANULE; granule++) {
        Segment ***page = &directory[granule / GRANULES_IN_A_PAGE];
        if (!*page) __atomic_store_n(page, calloc(GRANULES_IN_A_PAGE, sizeof(Segment *)), __ATOMIC_RELEASE);
        __atomic_store_n(&(*page)[granule % GRANULES_IN_A_PAGE], entry, __ATOMIC_RELEASE);
    }
}

// Fills the free list for `shift`, unless the system refuses.
static void add_segment(int64_t shift) {
    int64_t bytes = MAX(INT64_C(1) << shift, GRANULE), slots = bytes >> shift;
    char *mapping = map_pages(bytes + GRANULE);
    if (!mapping) return;
    Segment *segment = malloc(sizeof(Segment) + slots * sizeof(Block));
    char *start = __builtin_align_up(mapping, GRANULE);
    *segment =
        (Segment){.next = segments, .mapping = mapping, .start = start, .bytes = bytes, .shift = shift};
    for (int64_t k = slots - 1; k >= 0; k--) {
        segment->blocks[k] = (Block){.start = start + (k << shift), .size = FREE, .segment = segment};
        push(&free_lists[shift], &segment->blocks[k].link);
    }
    segments = segment;
    spare += bytes;
    enter_in_directory(segment, segment);
}

static void remove_segment(Segment *segment) {
    for (int64_t k = 0; k < segment->bytes >> segment->shift; k++) take_out(&segment->blocks[k].link);
    enter_in_directory(segment, NULL);
    spare -= segment->bytes;
    unmap_pages(segment->mapping, segment->bytes + GRANULE);
    free(segment);
}

// Gives unused segments back to the system, newest first, until no more than `keep` bytes are spare.
void trim(int64_t keep) {
    for (Segment **link = &segments; *link && spare > keep;) {
        Segment *segment = *link;
        if (segment->live) {
            link = &segment->next;
        } else {
            *link = segment->next;
            remove_segment(segment);
        }
    }
}

// A slot of 2^shift bytes, in no list, or null. Before making one, it trims what is spare to `headroom`.
Block *take_slot(int64_t shift, int64_t headroom) {
    Link *list = &free_lists[shift];
    if (!list->next) make_empty(list);
    if (is_empty(list)) {
        trim(headroom);
        add_segment(shift);
        if (is_empty(list)) return NULL;
    }
    Block *block = (Block *)list->next;
    take_out(&block->link);
    block->segment->live++;
    spare -= INT64_C(1) << shift;
    return block;
}

void return_slot(Block *block) {
    Segment *segment = block->segment;
    block->size = FREE;
    push(&free_lists[segment->shift], &block->link);
    segment->live--;
    spare += INT64_C(1) << segment->shift;
}
