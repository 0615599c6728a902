// The records that describe compiled code's memory, and the functions that the files in this folder share.
#pragma once

#include <stddef.h>

#include "host.h"
#include "list.h"

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

enum : int64_t { KB = 1 << 10, MB = 1 << 20 };

// ---- The heap: segments.c and heap.c

// One slot of the heap. It is kept apart from the memory that it describes, where an overrun cannot reach it.
typedef struct Block {
    Link link;  // In its owner's list, or in a free list.
    char *start;
    int64_t size;  // As asked for, or FREE.
    struct Segment *segment;
    uint64_t label : 63;     // Its tape slot, or else the address of the code that made it.
    uint64_t is_doomed : 1;  // It will be freed when the tape is released.
} Block;

enum { FREE = -1 };

// Memory from the system, cut into equal slots.
typedef struct Segment {
    struct Segment *next;
    void *mapping;  // As the system gave it, before alignment.
    char *start;
    int64_t bytes;
    int64_t shift;  // A slot has 2^shift bytes.
    int64_t live;   // Slots in use.
    Block blocks[];
} Segment;

Block *block_at(const void *pointer);
Block *take_slot(int64_t shift, int64_t headroom);
void return_slot(Block *block);
void trim(int64_t keep);

extern int64_t enzbench_memory_limit;
int64_t cost_of(const Block *block);
Block *allocate(Link *owner, uint64_t size, uint64_t align, uint64_t label);
Block *block_to_free(void *memory);
void return_block(Block *block);

// ---- The tape's arena: arena.c and ../inlined/bump.c

enum { TAPE_SLOTS = 1 << 15 };  // Number 0 is for memory that is no part of the tape.

typedef struct {
    char *cursor;  // The next free byte. A mark is nothing but an old cursor.
    char *floor;   // A release down to here frees nothing.
    char *end;     // Of the current chunk.
} Arena;

// Lies just under the arena's floor, and says what a release past it must do.
typedef struct {
    void *memory;  // To free: the chunk that begins with this note, or a block from `enzbench_free_later`.
    Call *helper;  // If not null, `memory` is instead a mark to which this call's tape is released.
    Arena before;
} Note;

// Follows each allocation in the arena, so that a census can find whose it is and where it begins.
typedef struct {
    uint64_t bytes : 46;
    uint64_t padding : 3;  // Words, under the allocation.
    uint64_t slot : 15;
} Trailer;

static inline uint64_t in_whole_words(uint64_t bytes) { return (bytes + 7) & -8; }

static inline bool holds(const Arena *arena, const char *mark) {
    return (uintptr_t)arena->floor <= (uintptr_t)mark && (uintptr_t)mark <= (uintptr_t)arena->cursor;
}

[[gnu::cold]] void enzbench_arena_grow(Call *call, uint64_t bytes, uint64_t slot);
[[gnu::cold]] void enzbench_arena_shrink(Call *call, char *mark);
void pop_notes(Call *call, char *mark);
void hold_tape(Call *call, Call *helper, char *mark);

// ---- What the tape holds: census.c

// backend/bridge/census.py has the same fields.
typedef struct {
    int64_t held;  // Bytes, in all slots but number 0.
    int64_t peak;
    int64_t highest;  // Slot number seen.
    int64_t now[TAPE_SLOTS];
    int64_t at_peak[TAPE_SLOTS];
} Census;

enum { TAKEN = 1, RETURNED = -1 };

uint64_t slot_of(const Block *block);
void count_block(Census *census, const Block *block, int64_t sign);
void count_release(Call *call, char *mark);
void settle(Call *call);
int64_t enzbench_take_stock(Census *census, Call *call);

// ---- Calls: calls.c and extents.c

// An argument, local or global whose bounds are known.
typedef struct {
    const char *start;
    int64_t bytes;
} Extent;

// Where a pointer lies in its allocation.
typedef struct {
    int64_t offset, size;
} Position;

// The memory of one call from outside. A pullback keeps it for as long as it lives.
struct Call {
    Arena arena;
    Census *census;  // Null, unless the call is being measured.
    Link blocks;     // From malloc.
    Link chunks;     // Of the arena.
    int64_t growth;  // The size of the next chunk.
    Extent *extents;
    int64_t declared, capacity;  // Extents in use, and allocated.
    char *tallied;               // The census has counted the arena up to here.
    Call *helper;                // The first in a chain, with one for each thread that has helped it.
};

static_assert(offsetof(Call, blocks) == 32 && sizeof(Block) == 48, "backend/bridge/blame.py walks this list");

// The cursor of an empty arena. It has no room at all, so a call that keeps no tape takes no chunk.
static inline char *bottom_of(Call *call) { return (char *)(call + 1); }

static inline void release_tape(Call *call, char *mark) {
    if (__builtin_expect(holds(&call->arena, mark) & !call->census, true)) call->arena.cursor = mark;
    else enzbench_arena_shrink(call, mark);
}

Call *enzbench_begin(void);
Call *next_helper(Call *previous, const Call *leader);
void enzbench_declare(Call *call, const void *start, int64_t bytes);
void enzbench_end(Call *call, bool free_heap);
void enzbench_end_failed(Call *call);
