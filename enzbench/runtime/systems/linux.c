// Linux, on x86-64 and AArch64. The rest is in posix.c.

#include <pthread.h>
#include <sys/mman.h>

#include "posix.h"

#ifdef __x86_64__

Stop stop_in(ucontext_t *context) {
    greg_t *registers = context->uc_mcontext.gregs;
    return (Stop){(char *)registers[REG_RIP], (void **)registers[REG_RSP], context};
}

void *return_address(const Stop *stop) { return *stop->sp; }

#else

Stop stop_in(ucontext_t *context) {
    return (Stop){(char *)context->uc_mcontext.pc, (void **)context->uc_mcontext.sp, context};
}

void *return_address(const Stop *stop) { return (void *)((ucontext_t *)stop->context)->uc_mcontext.regs[30]; }

#endif

intptr_t lowest_stack_address(void) {
    pthread_attr_t attributes;
    void *low = NULL;
    size_t size;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &low, &size);
        pthread_attr_destroy(&attributes);
    }
    return (intptr_t)low;
}

void prefer_huge_pages(void *pages, uint64_t bytes) { madvise(pages, bytes, MADV_HUGEPAGE); }
