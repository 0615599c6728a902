// Linked into compiled code before it is optimised: thin wrappers that tell LLVM what the runtime does.

#include "../memory/records.h"
#include "inlined.h"

// To LLVM the runtime's records are "inaccessible" memory, so these calls disturb none of the program's.
#define READS_RECORDS PROMISE("memory(inaccessiblemem: read) willreturn")
#define WRITES_RECORDS PROMISE("memory(inaccessiblemem: readwrite) willreturn")
#define WRITES_RECORDS_OR_FAILS PROMISE("memory(inaccessiblemem: readwrite)")
#define FRESH(alignment) [[gnu::malloc, gnu::returns_nonnull, gnu::assume_aligned(alignment)]]
#define NOT_KEPT [[clang::noescape]]

PROMISE("memory(none) willreturn speculatable") Call *enzbench_call(void);
WRITES_RECORDS_OR_FAILS FRESH(16) void *enzbench_allocate(uint64_t size, uint64_t align, uint64_t slot);
WRITES_RECORDS FRESH(8) void *enzbench_bump(Call *call, uint64_t bytes, uint64_t slot);
WRITES_RECORDS void enzbench_lend(void *memory);
READS_RECORDS void *enzbench_cursor(Call *call);
PROMISE("willreturn") void enzbench_rewind(Call *call, void *mark);
READS_RECORDS Position enzbench_extent(Call *call, NOT_KEPT const void *pointer);
WRITES_RECORDS_OR_FAILS int64_t enzbench_push_extent(Call *call, NOT_KEPT const void *start, int64_t bytes);
WRITES_RECORDS void enzbench_pop_extents(Call *call, int64_t earlier);
READS_RECORDS int64_t enzbench_stack_room(void);

// ---- The heap and the tape

INLINED void *enzbench_tape_malloc(uint64_t bytes, uint64_t align, bool zeroed, uint64_t slot) {
    void *memory = enzbench_allocate(bytes, align, slot);
    if (zeroed) __builtin_memset(memory, 0, bytes);
    return memory;
}

INLINED void *enzbench_malloc(uint64_t bytes, uint64_t align, bool zeroed) {
    return enzbench_tape_malloc(bytes, align, zeroed, 0);
}

INLINED void *enzbench_tape_alloc(uint64_t bytes, uint64_t slot) {
    void *memory = enzbench_bump(enzbench_call(), bytes, slot);
    enzbench_lend(memory);  // Now LLVM cannot move a use of it past the release that ends it.
    return memory;
}

INLINED void *enzbench_tape_mark(void) { return enzbench_cursor(enzbench_call()); }

INLINED void enzbench_tape_release(void *mark) { enzbench_rewind(enzbench_call(), mark); }

// ---- For transforms/checks

INLINED int64_t enzbench_offset_of(void *pointer) { return enzbench_extent(enzbench_call(), pointer).offset; }

INLINED int64_t enzbench_size_at(void *pointer) { return enzbench_extent(enzbench_call(), pointer).size; }

INLINED int64_t enzbench_share(void *start, int64_t bytes) {
    return enzbench_push_extent(enzbench_call(), start, bytes);
}

INLINED int64_t enzbench_unshare(int64_t earlier) {
    enzbench_pop_extents(enzbench_call(), earlier);
    return 0;
}

INLINED int64_t enzbench_stack_left(void) { return enzbench_stack_room(); }
