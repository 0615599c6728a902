/* The functions of stdlib.h that move or find the program's data, so that derivatives follow it. */
#include <stddef.h>

void *malloc(size_t), free(void *), *memcpy(void *, const void *, size_t);
typedef int Comparison(const void *, const void *);

/* A stable merge sort. */
void qsort(void *base, size_t count, size_t size, Comparison *compare) {
    char *items = base, *merged = malloc(count * size);
    for (size_t run = 1; run < count; run *= 2) {
        for (size_t start = 0; start < count; start += 2 * run) {
            size_t middle = start + run < count ? start + run : count;
            size_t end = middle + run < count ? middle + run : count;
            for (size_t left = start, right = middle, to = start; to < end; to++) {
                int from_left = left < middle && (right == end || compare(items + left * size, items + right * size) <= 0);
                memcpy(merged + to * size, items + (from_left ? left++ : right++) * size, size);
            }
        }
        memcpy(items, merged, count * size);
    }
    free(merged);
}

void *bsearch(const void *key, const void *base, size_t count, size_t size, Comparison *compare) {
    for (size_t low = 0, high = count; low < high;) {
        size_t middle = (low + high) / 2;
        char *item = (char *)base + middle * size;
        int order = compare(key, item);
        if (order == 0) return item;
        if (order < 0) high = middle;
        else low = middle + 1;
    }
    return NULL;
}
