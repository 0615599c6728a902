// macOS, on Apple silicon. The rest is in posix.c.
// UNTESTED: this compiles against Apple's headers, but it has never run.

#include <pthread.h>
#include <sys/ucontext.h>

#include "posix.h"

Stop stop_in(ucontext_t *context) {
    auto registers = &context->uc_mcontext->__ss;
    return (Stop){(char *)registers->__pc, (void **)registers->__sp, context};
}

void *return_address(const Stop *stop) {
    return (void *)((ucontext_t *)stop->context)->uc_mcontext->__ss.__lr;
}

intptr_t lowest_stack_address(void) {
    return (intptr_t)pthread_get_stackaddr_np(pthread_self()) - pthread_get_stacksize_np(pthread_self());
}

void prefer_huge_pages(void *, uint64_t) {}
