// What Linux and macOS have in common. Faults and ticks are signals.

#include <dlfcn.h>
#include <execinfo.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "posix.h"

// ---- Memory

static pthread_mutex_t mutex;

void reset_lock(void) { pthread_mutex_init(&mutex, NULL); }

void lock(void) { pthread_mutex_lock(&mutex); }

void unlock(void) { pthread_mutex_unlock(&mutex); }

void *map_pages(uint64_t bytes) {
    void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED) return NULL;
    if (bytes >= 4 * MB) prefer_huge_pages(pages, bytes);
    return pages;
}

void unmap_pages(void *pages, uint64_t bytes) { munmap(pages, bytes); }

// ---- Threads

enum { SIGNAL_STACK = 128 * KB };

static pthread_key_t key;

Thread *this_thread(void) { return pthread_getspecific(key); }

void adopt_thread(Thread *thread) {
    thread->id = (uintptr_t)pthread_self();
    thread->stack_low = lowest_stack_address();
    thread->native = malloc(SIGNAL_STACK);  // The handler of a stack overflow needs another stack to run on.
    sigaltstack(&(stack_t){.ss_sp = thread->native, .ss_size = SIGNAL_STACK}, NULL);
    pthread_setspecific(key, thread);
}

static void at_thread_exit(void *thread) {
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE, .ss_size = SIGNAL_STACK}, NULL);
    free(((Thread *)thread)->native);
    forget_thread(thread);
}

void start_thread(void (*body)(void)) {
    pthread_t id;
    pthread_create(&id, NULL, (void *(*)(void *))body, NULL);
}

void nap(int64_t microseconds) { usleep(microseconds); }

int64_t thread_time(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

// ---- Signals

enum { TICK = SIGURG };  // Ignored by default, so a late one does no harm.

static const int FAULTS[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP};
static struct sigaction replaced[32];

// Whether there was a handler before ours, to pass the signal on to.
static bool pass_on(int number, siginfo_t *info, void *context) {
    bool has_handler = replaced[number].sa_handler != SIG_DFL && replaced[number].sa_handler != SIG_IGN;
    if (has_handler) replaced[number].sa_sigaction(number, info, context);
    return has_handler;
}

static Cause cause_of(int number, const siginfo_t *info, const Stop *stop) {
    // A signal that another handler passed on with `raise` has no positive code, and a stack of its own.
    Thread *thread = this_thread();
    if (thread && info->si_code > 0 && (intptr_t)stop->sp - thread->stack_low < 32 * KB)
        return STACK_OVERFLOW;
    return number == SIGFPE ? BAD_DIVISION : number == SIGILL || number == SIGTRAP ? TRAPPED : BAD_POINTER;
}

static void handle_fault(int number, siginfo_t *info, void *context) {
    Stop stop = stop_in(context);
    on_fault(&stop, cause_of(number, info, &stop), info->si_addr);
    if (!pass_on(number, info, context)) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

static void handle_tick(int number, siginfo_t *info, void *context) {
    Stop stop = stop_in(context);
    if (!on_tick(&stop)) pass_on(number, info, context);
}

// We leave a handler by a plain jump, which would not unblock its signal. So none is blocked.
static void install(int number, void (*handler)(int, siginfo_t *, void *), int flags) {
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_NODEFER | flags};
    sigaction(number, &action, &replaced[number]);
}

void enzbench_catch_faults(bool on) {
    for (const int *number = FAULTS; number < FAULTS + sizeof FAULTS / sizeof *FAULTS; number++) {
        if (on) install(*number, handle_fault, SA_ONSTACK);
        else sigaction(*number, &replaced[*number], NULL);
    }
}

void send_tick(Thread *thread) { pthread_kill((pthread_t)thread->id, TICK); }

void start_system(void) {
    void *trace;
    backtrace(&trace, 1);  // Its first use loads a library, which a handler must not do.
    pthread_key_create(&key, at_thread_exit);
    install(TICK, handle_tick, SA_RESTART);  // It runs Python, so it needs the real stack.
}

// ---- Leaving compiled code

void *enzbench_math_libraries[2];  // Where libm and libmvec are loaded.

// Compiled code belongs to no loaded file.
bool takes_no_lock(void *pc) {
    Dl_info file;
    return !dladdr(pc, &file) || file.dli_fbase == enzbench_math_libraries[0] ||
           file.dli_fbase == enzbench_math_libraries[1];
}

bool attempt(Thread *thread, Body *body, void *data) {
    jmp_buf landing;
    if (_setjmp(landing)) return false;  // Unlike setjmp, it never asks the system for the signal mask.
    thread->landing = landing;
    body(data);
    return true;
}

void land(Thread *thread) { _longjmp(thread->landing, 1); }

// The unwinder finds its own way through a signal's frame.
void trace_callers(const Stop *, void **trace, int length) { backtrace(trace, length); }

// ---- The C library

void *standard_output(void) { return stdout; }

void *standard_errors(void) { return stderr; }
