// malloc and free for compiled code.
//
// Blocks do not come from the C library's heap, so a stray write or a use after free cannot corrupt Python's
// memory. Each belongs to the call that made it, and all count against one limit.

#include <string.h>

#include "records.h"

enum : uint64_t { PAGE = 4 * KB, CACHE_LINE = 64, LARGEST = UINT64_C(1) << 46 };

int64_t enzbench_memory_limit = 1024 * MB;  // Half of a 2 GB container.
static int64_t memory_used;

// A small block counts for its whole slot and its record; a large one, for the pages that it uses.
static int64_t cost(uint64_t size, int64_t shift) {
    return MIN((UINT64_C(1) << shift) + sizeof(Block), size + PAGE);
}

int64_t cost_of(const Block *block) { return cost(block->size, block->segment->shift); }

// Arrays that all began at a power of two would evict each other from the cache.
static uint64_t next_stagger(uint64_t align) {
    static uint64_t turn;
    return (++turn * 17 * CACHE_LINE % PAGE) & -align;
}

// Needs the lock. Null if the limit, or the system, says no.
static Block *take_block(uint64_t size, uint64_t align) {
    align = MAX(align, 32);
    if (size >= LARGEST || align > LARGEST) return NULL;
    // The slot is larger than the block, so that a pointer just past the end still lies in it.
    bool is_staggered = size >= 2 * KB;
    int64_t shift = 64 - __builtin_clzll((size + is_staggered * PAGE) | (align - 1));
    int64_t headroom = enzbench_memory_limit - memory_used - cost(size, shift);
    Block *block = headroom >= 0 ? take_slot(shift, headroom) : NULL;
    if (!block) return NULL;
    Segment *segment = block->segment;
    char *slot = segment->start + ((block - segment->blocks) << shift);
    block->start = slot + (is_staggered ? next_stagger(align) : 0);
    block->size = size;
    memory_used += cost_of(block);
    return block;
}

// Needs the lock.
void return_block(Block *block) {
    if (block->size == FREE) return;
    memory_used -= cost_of(block);
    take_out(&block->link);
    return_slot(block);
}

// A block for `owner`, or a MemoryError. The caller has entered the runtime.
Block *allocate(Link *owner, uint64_t size, uint64_t align, uint64_t label) {
    lock();
    Block *block = take_block(size, align);
    if (block) push(owner, &block->link);
    int64_t used = memory_used;
    unlock();
    if (!block) fail(OUT_OF_MEMORY, size, label, used);
    block->label = label;
    block->is_doomed = false;
    return block;
}

// `slot` is 0, unless the reverse sweep will need the block.
[[gnu::noinline]] void *enzbench_allocate(uint64_t size, uint64_t align, uint64_t slot) {
    Call *call = enter_runtime();
    Block *block = allocate(&call->blocks, size, align, slot ? slot : (uintptr_t)__builtin_return_address(0));
    count_block(call->census, block, TAKEN);
    leave_runtime();
    return block->start;
}

// The live block that begins at `memory`, or a NativeFault.
Block *block_to_free(void *memory) {
    Block *block = block_at(memory);
    if (!block || block->start != memory) fail(INVALID_FREE, 0, 0, 0);
    if (block->size == FREE) fail(DOUBLE_FREE, 0, 0, 0);
    return block;
}

void enzbench_free(void *memory) {
    if (!memory) return;
    Call *call = enter_runtime();
    Block *block = block_to_free(memory);
    if (call->census) {
        settle(call);
        count_block(call->census, block, RETURNED);
    }
    lock();
    return_block(block);
    unlock();
    leave_runtime();
}

uint64_t enzbench_block_size(void *memory) { return memory ? block_to_free(memory)->size : 0; }

void *enzbench_realloc(void *old, uint64_t size) {
    uint64_t old_size = enzbench_block_size(old);
    void *new = enzbench_allocate(size, 16, 0);
    if (old) memcpy(new, old, MIN(old_size, size));
    enzbench_free(old);
    return new;
}

// ---- C's own names, for calls through pointers, and so that what strdup returns can be freed

void *enzbench_c_malloc(uint64_t size) { return enzbench_allocate(size, 16, 0); }

void *enzbench_c_calloc(uint64_t count, uint64_t each) {
    uint64_t size;
    if (__builtin_mul_overflow(count, each, &size)) size = UINT64_MAX;
    return memset(enzbench_c_malloc(size), 0, size);
}

char *enzbench_c_strdup(const char *text) {
    uint64_t size = strlen(text) + 1;
    return memcpy(enzbench_c_malloc(size), text, size);
}
