// The tape's arena: a stack of chunks from the heap. Its fast paths are in ../inlined/bump.c.
//
//   chunk:  | note | allocation | trailer | allocation | trailer | note | allocation | trailer |  free  |
//                                                                       ^ floor                ^ cursor ^ end

#include "records.h"

// Writes a note at `where`, and makes the space from there to `end` the arena's.
static void push_note(Arena *arena, char *where, void *memory, char *end) {
    *(Note *)where = (Note){.memory = memory, .before = *arena};
    *arena = (Arena){.cursor = where + sizeof(Note), .floor = where + sizeof(Note), .end = end};
}

// Undoes notes until `mark` lies between the floor and the cursor. Needs the lock.
void pop_notes(Call *call, char *mark) {
    while (!holds(&call->arena, mark)) {
        if (call->arena.floor == bottom_of(call)) return;
        Note note = ((Note *)call->arena.floor)[-1];
        call->arena = note.before;
        Block *block = block_at(note.memory);
        if (note.helper) {
            pop_notes(note.helper, note.memory);
        } else if (block) {
            count_block(call->census, block, RETURNED);
            return_block(block);
        }
    }
    call->arena.cursor = mark;
}

// Chunks grow fourfold from 16 KB to 16 MB, so a small pullback is cheap and a long tape has few.
static uint64_t next_chunk_size(Call *call) {
    int64_t usual = MAX(call->growth, 16 * KB);
    call->growth = MIN(4 * usual, 16 * MB);
    int64_t filling_a_slot = usual - 4 * KB - 64;  // The heap adds a page.
    return MIN(filling_a_slot, enzbench_memory_limit / 32);
}

// Begins a chunk with room for `bytes`, their alignment and their trailer.
void enzbench_arena_grow(Call *call, uint64_t bytes, uint64_t slot) {
    enter_runtime();
    uint64_t usual = next_chunk_size(call), needed = __builtin_elementwise_add_sat(bytes, UINT64_C(128));
    uint64_t size = MAX(usual, needed) & -8;
    Block *chunk = allocate(&call->chunks, size, 64, slot);
    chunk->label = 0;  // Its trailers say whose it is.
    push_note(&call->arena, chunk->start, chunk->start, chunk->start + size);
    leave_runtime();
}

void enzbench_arena_shrink(Call *call, char *mark) {
    enter_runtime();
    count_release(call, mark);
    lock();
    pop_notes(call, mark);
    unlock();
    leave_runtime();
}

static Note *add_note(Call *call, void *memory, uint64_t slot) {
    Arena *arena = &call->arena;
    if (arena->end - arena->cursor < (int64_t)sizeof(Note)) enzbench_arena_grow(call, sizeof(Note), slot);
    push_note(arena, arena->cursor, memory, arena->end);
    return (Note *)arena->floor - 1;
}

// What another thread has put on its own tape since `mark` lasts until this call's is released past here.
void hold_tape(Call *call, Call *helper, char *mark) { add_note(call, mark, 0)->helper = helper; }

// Frees a block when the tape is released past this point. One that belongs to no slot yet joins `slot`.
void enzbench_free_later(void *memory, uint64_t slot) {
    if (!memory) return;
    Block *block = block_to_free(memory);
    if (block->is_doomed) fail(DOUBLE_FREE, 0, 0, 0);
    Call *call = enzbench_call();
    count_block(call->census, block, RETURNED);
    block->label = slot_of(block) ? slot_of(block) : slot;
    block->is_doomed = true;
    count_block(call->census, block, TAKEN);
    add_note(call, memory, block->label);
}
