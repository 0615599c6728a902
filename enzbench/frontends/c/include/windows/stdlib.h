/* Microsoft's library lacks these. A cell's heap is ours, so it can have them all the same. */
#include_next <stdlib.h>

#ifdef __cplusplus
extern "C" {
#endif
void *aligned_alloc(size_t alignment, size_t size);
int posix_memalign(void **memory, size_t alignment, size_t size);
#ifdef __cplusplus
}
#endif
