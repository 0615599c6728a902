/* What libc++'s headers leave to its compiled library. C with mangled names compiles many times
   faster than C++ with those headers. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define AS(mangled) __asm__(mangled)
#ifdef _WIN32
#define SIZE_T "y" /* As it is mangled. */
#else
#define SIZE_T "m"
#endif

/* std::shared_ptr. The counts start at 0 for one owner, and the table is the object's vtable. */
struct count;
struct count_table {
    void (*destructors[2])(struct count *), (*on_zero_shared)(struct count *), *get_deleter;
    void (*on_zero_weak)(struct count *);
};
struct count { const struct count_table *table; long shared, weak; };

void release_weak(struct count *) AS("_ZNSt3__119__shared_weak_count14__release_weakEv");
void release_weak(struct count *count) {
    if (count->weak-- == 0) count->table->on_zero_weak(count);
}

struct count *lock(struct count *) AS("_ZNSt3__119__shared_weak_count4lockEv");
struct count *lock(struct count *count) { return count->shared < 0 ? NULL : (count->shared++, count); }

void *get_deleter(struct count *, void *) AS("_ZNKSt3__119__shared_weak_count13__get_deleterERKSt9type_info");
void *get_deleter(struct count *count, void *type) { return NULL; }

/* std::unordered_map. */
size_t next_prime(size_t) AS("_ZNSt3__112__next_primeE" SIZE_T);
size_t next_prime(size_t n) {
    for (size_t divisor = 2; divisor * divisor <= n; divisor++)
        if (n % divisor == 0) n++, divisor = 1;
    return n;
}

size_t hash_memory(const unsigned char *, size_t) AS("_ZNSt3__113__hash_memoryEPKv" SIZE_T);
size_t hash_memory(const unsigned char *bytes, size_t count) {
    size_t hash = 14695981039346656037u; /* FNV-1a */
    for (size_t i = 0; i < count; i++) hash = (hash ^ bytes[i]) * 1099511628211u;
    return hash;
}

/* std::to_string. A string whose capacity has its lowest bit set is on the heap. */
struct string { size_t capacity, size; char *data; };

#define TO_STRING(code, type, format)                                                                            \
    struct string to_string_##code(type) AS("_ZNSt3__19to_stringE" #code);                                       \
    struct string to_string_##code(type value) {                                                                 \
        size_t size = snprintf(NULL, 0, format, value), capacity = (size + 32) & ~15;                            \
        struct string text = {capacity | 1, size, malloc(capacity)};                                             \
        snprintf(text.data, capacity, format, value);                                                            \
        return text;                                                                                             \
    }
TO_STRING(i, int, "%d")
TO_STRING(j, unsigned, "%u")
TO_STRING(l, long, "%ld")
TO_STRING(m, unsigned long, "%lu")
TO_STRING(x, long long, "%lld")
TO_STRING(y, unsigned long long, "%llu")
TO_STRING(f, float, "%f")
TO_STRING(d, double, "%f")

/* std::chrono. */
static long long nanoseconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

long long steady_now(void) AS("_ZNSt3__16chrono12steady_clock3nowEv");
long long steady_now(void) { return nanoseconds(CLOCK_MONOTONIC); }

long long system_now(void) AS("_ZNSt3__16chrono12system_clock3nowEv");
long long system_now(void) { return nanoseconds(CLOCK_REALTIME) / 1000; }

/* std::random_device. */
void open_device(void *, void *) AS("_ZNSt3__113random_deviceC1ERKNS_12basic_stringIcNS_11char_traitsIcEENS_9allocatorIcEEEE");
void open_device(void *device, void *name) {}

void close_device(void *) AS("_ZNSt3__113random_deviceD1Ev");
void close_device(void *device) {}

unsigned read_device(void *) AS("_ZNSt3__113random_deviceclEv");
unsigned read_device(void *device) {
    long long now = nanoseconds(CLOCK_REALTIME);
    return hash_memory((const unsigned char *)&now, sizeof now) >> 16;
}

/* dynamic_cast, on the type information of the Itanium C++ ABI. A type's kind is its vtable. */
struct type;
struct base { const struct type *type; intptr_t offset_and_flags; };
struct type {
    void *const *kind;
    const char *name;
    union {
        const struct type *only_base;
        struct { unsigned flags, count; struct base bases[1]; };
    };
};
void *const with_one_base[3] AS("_ZTVN10__cxxabiv120__si_class_type_infoE") = {0};
void *const with_many_bases[4] AS("_ZTVN10__cxxabiv121__vmi_class_type_infoE") = {0};

static char *find_part(char *object, const struct type *type, const struct type *wanted) {
    if (type == wanted) return object;
    if (type->kind == with_one_base + 2) return find_part(object, type->only_base, wanted);
    for (unsigned i = 0; type->kind == with_many_bases + 2 && i < type->count; i++) {
        const struct base *base = type->bases + i;
        intptr_t offset = base->offset_and_flags >> 8;
        if (base->offset_and_flags & 1) offset = *(intptr_t *)(*(char **)object + offset); /* A virtual base. */
        char *part = base->offset_and_flags & 2 ? find_part(object + offset, base->type, wanted) : NULL;
        if (part) return part;
    }
    return NULL;
}

void *__dynamic_cast(char *object, const struct type *from, const struct type *to, intptr_t hint) {
    void **table = *(void ***)object;
    return find_part(object + (intptr_t)table[-2], table[-1], to);
}
